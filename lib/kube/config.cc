#include "lib/kube/config.h"

#include <filesystem>
#include <ranges>

#include "lib/api/yaml.h"
#include "lib/text/encodings.h"

namespace spillway::kube {
namespace {

namespace fs = std::filesystem;

// A named cluster, user or context, and the folder that its paths are relative to.
struct Entry {
  Json value;
  fs::path folder;

  [[nodiscard]] std::string Text(const std::string& key) const { return TextAt(value, "/" + key); }
  [[nodiscard]] std::string File(const std::string& key) const {
    return Text(key).empty() ? "" : (folder / Text(key)).string();
  }
};

struct Kubeconfig {
  std::string current_context;
  std::map<std::pair<std::string, std::string>, Entry> entries;  // By kind and name.

  [[nodiscard]] Result<Entry> Find(const std::string& kind, const std::string& name) const {
    const auto found = entries.find({kind, name});
    if (found == entries.end()) return Fail("kubeconfig has no {} \"{}\"", kind, name);
    return found->second;
  }
};

Result<> AddFile(const fs::path& path, Kubeconfig& into) {
  const Result<std::string> text = ReadSmallFile(path);
  if (!text.ok()) return text.error();
  const Result<std::vector<Json>> documents = ParseYaml(*text);
  if (!documents.ok()) return Fail("{}: {}", path.string(), documents.error().message);
  for (const Json& document : *documents) {
    if (into.current_context.empty()) into.current_context = TextAt(document, "/current-context");
    for (const std::string kind : {"cluster", "user", "context"}) {
      for (const Json& item : At(document, "/" + kind + "s")) {
        into.entries.try_emplace(
            {kind, TextAt(item, "/name")},
            Entry{.value = At(item, "/" + kind), .folder = fs::absolute(path).parent_path()});
      }
    }
  }
  return {};
}

// Reads PEM text from the base64 in `KEY-data`, or else from the file that `KEY` names.
Result<> ReadPem(const Entry& entry, const std::string& key, std::string& pem) {
  if (const std::string data = entry.Text(key + "-data"); !data.empty()) {
    const std::optional<std::string> bytes = DecodeBase64(data);
    if (!bytes) return Fail("kubeconfig: {}-data is not base64", key);
    pem = *bytes;
  } else if (!entry.File(key).empty()) {
    const Result<std::string> text = ReadSmallFile(entry.File(key));
    if (!text.ok()) return text.error();
    pem = *text;
  }
  return {};
}

ExecPlugin ReadExec(const Entry& user, const Entry& cluster) {
  const Json& exec = At(user.value, "/exec");
  const std::string command = TextAt(exec, "/command");
  ExecPlugin plugin{.api_version = TextAt(exec, "/apiVersion"),
                    .command = {command.find('/') == std::string::npos ? command : user.File("exec/command")},
                    .may_prompt = TextAt(exec, "/interactiveMode") != "Never"};
  for (const Json& arg : At(exec, "/args"))
    plugin.command.push_back(arg.is_string() ? TextAt(arg, "") : Dump(arg));
  for (const Json& variable : At(exec, "/env"))
    plugin.environment[TextAt(variable, "/name")] = TextAt(variable, "/value");
  if (At(exec, "/provideClusterInfo") != true) return plugin;
  plugin.cluster = cluster.value;
  for (const Json& extension : At(cluster.value, "/extensions")) {
    if (TextAt(extension, "/name") == "client.authentication.k8s.io/exec")
      plugin.cluster["config"] = At(extension, "/extension");
  }
  return plugin;
}

Result<> ReadUser(const Entry& user, const Entry& cluster, Config& config) {
  // Ignoring one of these settings would make us act as a different user than the kubeconfig intends.
  for (const std::string key : {"as", "auth-provider", "username"}) {
    if (!At(user.value, "/" + key).is_null()) {
      return Fail("kubeconfig: \"{}\" is not supported; use a token, a client certificate or an exec plugin",
                  key);
    }
  }
  config.token = user.Text("token");
  config.token_file = user.File("tokenFile");
  if (At(user.value, "/exec").is_object()) config.exec = ReadExec(user, cluster);
  const Result<> certificate = ReadPem(user, "client-certificate", config.server.client_certificate);
  return certificate.ok() ? ReadPem(user, "client-key", config.server.client_key) : certificate;
}

Result<Config> Select(const Kubeconfig& kubeconfig, const std::string& context_name) {
  if (context_name.empty()) return Fail("kubeconfig has no current-context");
  const Result<Entry> context = kubeconfig.Find("context", context_name);
  if (!context.ok()) return context.error();
  const Result<Entry> cluster = kubeconfig.Find("cluster", context->Text("cluster"));
  if (!cluster.ok()) return cluster.error();

  Config config{.server = {.url = cluster->Text("server"),
                           .tls_server_name = cluster->Text("tls-server-name"),
                           .insecure = At(cluster->value, "/insecure-skip-tls-verify") == true,
                           .proxy_url = cluster->Text("proxy-url")}};
  if (!context->Text("namespace").empty()) config.ns = context->Text("namespace");
  const Result<> authority = ReadPem(*cluster, "certificate-authority", config.server.authority);
  if (!authority.ok()) return authority.error();
  // As with kubectl, credentials never travel unencrypted.
  if (context->Text("user").empty() || config.server.url.starts_with("http://")) return config;

  const Result<Entry> user = kubeconfig.Find("user", context->Text("user"));
  if (!user.ok()) return user.error();
  const Result<> read = ReadUser(*user, *cluster, config);
  if (!read.ok()) return read.error();
  return config;
}

Result<Config> ReadServiceAccount(const std::string& host, const std::string& port) {
  const fs::path folder = "/var/run/secrets/kubernetes.io/serviceaccount";
  const Result<std::string> authority = ReadSmallFile(folder / "ca.crt");
  if (!authority.ok()) return authority.error();
  const Result<std::string> ns = ReadSmallFile(folder / "namespace");
  if (!ns.ok()) return ns.error();
  const std::string bracketed = host.find(':') == std::string::npos ? host : "[" + host + "]";
  return Config{.server = {.url = std::format("https://{}:{}", bracketed, port), .authority = *authority},
                .ns = *ns,
                .token_file = folder / "token"};
}

}  // namespace

Result<Config> ReadKubeconfig(std::string_view paths, std::string_view context) {
  Kubeconfig kubeconfig;
  for (const auto part : std::views::split(paths, ':')) {
    const fs::path path(part.begin(), part.end());
    if (std::error_code error; !fs::exists(path, error) && !error) continue;
    const Result<> added = AddFile(path, kubeconfig);
    if (!added.ok()) return added.error();
  }
  if (kubeconfig.entries.empty()) return Fail("found no cluster in {}; set KUBECONFIG", paths);
  return Select(kubeconfig, context.empty() ? kubeconfig.current_context : std::string(context));
}

Result<Config> LoadConfig(std::string_view context) {
  if (const std::string paths = EnvironmentVariable("KUBECONFIG"); !paths.empty())
    return ReadKubeconfig(paths, context);
  const std::string usual = EnvironmentVariable("HOME") + "/.kube/config";
  const std::string host = EnvironmentVariable("KUBERNETES_SERVICE_HOST");
  if (std::error_code error; fs::exists(usual, error) || host.empty() || !context.empty()) {
    return ReadKubeconfig(usual, context);
  }
  return ReadServiceAccount(host, EnvironmentVariable("KUBERNETES_SERVICE_PORT"));
}

Result<Config> ClusterChoice::Load() const {
  Result<Config> config = kubeconfig.empty() ? LoadConfig(context) : ReadKubeconfig(kubeconfig, context);
  if (config.ok() && !ns.empty()) config->ns = ns;
  return config;
}

}  // namespace spillway::kube
