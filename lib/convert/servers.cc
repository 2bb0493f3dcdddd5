#include "lib/convert/servers.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "lib/convert/command_line.h"
#include "lib/text/json_file.h"
#include "lib/text/text_file.h"

namespace spillway::convert {
namespace {

using Names = std::vector<std::string_view>;

// How to know a server, and where its settings are. Settings are written as CommandLine::Setting takes them.
struct Program {
  Names signs;        // Each is the start of its program's name, or a part of its image's or its runtime's.
  Names commands;     // The starts of the commands that serve, if not all that its signs start do.
  Names entry_point;  // Its image's, where that gives the arguments their meaning.
  Server usual;
  Names model;
  Names port;
  Names grpc_port;
  // Reads what the lists cannot express.
  void (*read_more)(const CommandLine& command, Server& server) = nullptr;
};

// Returns 0 if `text` is no port.
int PortIn(std::string_view text) {
  const double number = ToNumber(text).value_or(0);
  return number >= 1 && number <= 65'535 ? static_cast<int>(number) : 0;
}

void ReadAdapters(const CommandLine& command, Server& server) {
  constexpr int kDeepestJson = 100;
  for (const char* flag : {"--lora-modules", "--lora-paths"}) {
    const auto uses = command.Uses(flag);
    if (uses.empty()) continue;
    // Each adapter is NAME=PATH, or an object of JSON.
    for (const std::string& adapter : uses.back()) {
      const Result<Json> object = ParseJson(adapter, kDeepestJson);
      const std::string name = object.ok() ? TextAt(*object, "/name") : adapter.substr(0, adapter.find('='));
      if (!name.empty() && name != adapter && IsKnown(name)) server.adapters.push_back(name);
    }
  }
}

void ReadVllm(const CommandLine& command, Server& server) {
  ReadAdapters(command, server);
  if (const auto names = command.Uses("--served-model-name"); !names.empty()) {
    std::ranges::copy_if(names.back() | std::views::drop(1), std::back_inserter(server.aliases), IsKnown);
  } else if (command.Setting({"--config"})) {
    server.model.clear();  // The file may give it another name.
  }
}

// KServe's Hugging Face server has only OpenAI's API for a model that writes text or runs in vLLM, both that
// and KServe's protocols for embeddings, and only KServe's for the rest. With no --task it goes by the
// model's config.json.
void ReadHuggingFace(const CommandLine& command, Server& server) {
  constexpr auto kTasksOfVllm = std::to_array<std::string_view>({"generate", "embed", "classify", "score"});
  ReadAdapters(command, server);
  const std::string task = command.Setting({"--task"}).value_or("");
  const bool writes = task.ends_with("generation") || task == "generate";
  const bool in_vllm =
      command.Setting({"--backend"}) == "vllm" || std::ranges::count(kTasksOfVllm, task) > 0 ||
      command.Setting({"--tensor-parallel-size", "--gpu-memory-utilization", "--lora-modules"});
  if (writes || in_vllm) server.protocol = "OpenAI";
  server.may_write_text = writes || task.empty();
  server.may_speak_openai = task.empty() || task == "text_embedding";
}

// Triton serves every model in its repository, under its folder's name, unless it is told which to load.
void ReadTriton(const CommandLine& command, Server& server) {
  if (command.Uses("--load-model").size() > 1 || server.model == "*") server.model.clear();
}

// Each of TorchServe's --models is NAME=ARCHIVE, or an archive that has its name inside it.
void ReadTorchServe(const CommandLine& command, Server& server) {
  const size_t equals = server.model.find('=');
  const bool is_named = equals != std::string::npos && command.Uses("--models").back().size() == 1;
  server.model.resize(is_named ? equals : 0);
}

// Text Generation Inference lists its adapters with commas, each as ID or as NAME=PATH, and perhaps
// @REVISION.
void ReadAdapterList(const CommandLine& command, Server& server) {
  const std::string list = command.Setting({"--lora-adapters", "$LORA_ADAPTERS"}).value_or("");
  for (const auto part : std::views::split(list, ',')) {
    const std::string adapter(part.begin(), part.end());
    if (!adapter.empty()) server.adapters.push_back(adapter.substr(0, adapter.find_first_of("=@")));
  }
}

void ReadOllama(const CommandLine& command, Server& server) {
  const std::string host = command.Setting({"$OLLAMA_HOST"}).value_or("");
  const size_t colon = host.rfind(':');
  if (const int port = colon == std::string::npos ? 0 : PortIn(host.substr(colon + 1)); port > 0)
    server.port = port;
}

// A file of models overrules the one that is named.
void ReadModelList(const CommandLine& command, Server& server) {
  if (command.Setting({"--model-config-file", "--config-path"})) server.model.clear();
}

// An image that holds a second server, as Triton's may hold vLLM, comes before that one.
const std::vector<Program>& Programs() {
  static const std::vector<Program> kPrograms = {
      {.signs = {"huggingfaceserver"},
       .usual = {.name = "KServe's Hugging Face server",
                 .port = 8080,
                 .grpc_port = 8081,
                 .lacks_health_path = true},
       .model = {"--model-name"},
       .port = {"--http-port"},
       .grpc_port = {"--grpc-port"},
       .read_more = ReadHuggingFace},
      {.signs = {"tritonserver"},
       .usual = {.name = "Triton", .protocol = "OpenInference", .port = 8000, .grpc_port = 8001},
       .model = {"--load-model"},
       .port = {"--http-port"},
       .grpc_port = {"--grpc-port"},
       .read_more = ReadTriton},
      {.signs = {"mlserver"},
       .usual = {.name = "MLServer", .protocol = "OpenInference", .port = 8080, .grpc_port = 8081},
       .model = {"$MLSERVER_MODEL_NAME"},
       .port = {"$MLSERVER_HTTP_PORT"},
       .grpc_port = {"$MLSERVER_GRPC_PORT"}},
      {.signs = {"tensorflow_model_server", "tensorflow/serving", "tensorflow-serving"},
       .usual = {.name = "TensorFlow Serving", .protocol = "KServeV1", .port = 8501, .grpc_port = 8500},
       .model = {"--model-name", "$MODEL_NAME"},
       .port = {"--rest-api-port"},
       .grpc_port = {"--port"},
       .read_more = ReadModelList},
      {.signs = {"torchserve"},
       .usual = {.name = "TorchServe", .port = 8080, .grpc_port = 7070},
       .model = {"--models"},
       .read_more = ReadTorchServe},
      {.signs = {"ovms", "openvino"},
       .usual = {.name = "OpenVINO Model Server"},
       .model = {"--model-name"},
       .port = {"--rest-port"},
       .grpc_port = {"--port"},
       .read_more = ReadModelList},
      {.signs = {"vllm"},
       .commands = {"vllm serve", "vllm.entrypoints.cli.main serve", "vllm.entrypoints.openai.api_server",
                    "vllm_tgis_adapter"},
       .entry_point = {"vllm", "serve"},
       .usual = {.name = "vLLM", .protocol = "OpenAI", .port = 8000, .may_write_text = true},
       .model = {"--served-model-name", "--model", "serve"},
       .port = {"--port"},
       .read_more = ReadVllm},
      {.signs = {"sglang"},
       .usual = {.name = "SGLang", .protocol = "OpenAI", .port = 30'000, .may_write_text = true},
       .model = {"--served-model-name", "--model-path", "--model"},
       .port = {"--port"},
       .read_more = ReadAdapters},
      {.signs = {"llama-server", "llama.cpp", "llamacpp"},
       .usual = {.name = "llama-server",
                 .protocol = "OpenAI",
                 .port = 8080,
                 .may_write_text = true,
                 .takes_any_name = true},
       .model = {"--alias", "-a", "$LLAMA_ARG_ALIAS", "--model", "-m", "$LLAMA_ARG_MODEL", "--hf-repo",
                 "-hf"},
       .port = {"--port", "$LLAMA_ARG_PORT"}},
      {.signs = {"text-generation-launcher", "text-generation-inference"},
       .usual = {.name = "Text Generation Inference",
                 .protocol = "OpenAI",
                 .port = 80,
                 .may_write_text = true,
                 .takes_any_name = true},
       .model = {"--model-id", "$MODEL_ID"},
       .port = {"--port", "-p", "$PORT"},
       .read_more = ReadAdapterList},
      {.signs = {"text-embeddings-router", "text-embeddings-inference"},
       .usual =
           {.name = "Text Embeddings Inference", .protocol = "OpenAI", .port = 80, .takes_any_name = true},
       .model = {"--served-model-name", "$SERVED_MODEL_NAME", "--model-id", "$MODEL_ID"},
       .port = {"--port", "-p", "$PORT"}},
      {.signs = {"ollama"},
       .usual = {.name = "Ollama",
                 .protocol = "OpenAI",
                 .port = 11'434,
                 .may_write_text = true,
                 .lacks_health_path = true},
       .read_more = ReadOllama},
  };
  return kPrograms;
}

// An image of the user's own shows what it holds only by its flags, such as vLLM's.
const Program kLikeVllm = {.usual = {.protocol = "OpenAI", .may_write_text = true},
                           .model = {"--served-model-name"},
                           .port = {"--port"},
                           .read_more = ReadVllm};
// The flags of a server that is written with KServe's library, or with MLServer's.
const Program kLikeKServe = {.model = {"--model-name", "$MLSERVER_MODEL_NAME"}, .port = {"--http-port"}};

const Program* ProgramThat(const auto& fits) {
  const auto program = std::ranges::find_if(Programs(), fits);
  return program == Programs().end() ? nullptr : &*program;
}

const Program* ProgramNamedIn(std::string_view text) {
  const auto is_in_text = [name = Lowercase(text)](std::string_view sign) {
    return name.find(sign) != std::string::npos;
  };
  return ProgramThat([&](const Program& each) { return std::ranges::any_of(each.signs, is_in_text); });
}

const Program* ProgramRunBy(const CommandLine& command) {
  const auto runs = [start = command.Start()](std::string_view sign) { return start.starts_with(sign); };
  return ProgramThat([&](const Program& each) {
    return std::ranges::any_of(each.commands.empty() ? each.signs : each.commands, runs);
  });
}

Server Read(const Program& program, const CommandLine& command) {
  Server server = program.usual;
  server.model = command.Setting(program.model).value_or("");
  if (const auto port = command.Setting(program.port)) server.port = PortIn(*port);
  if (const auto port = command.Setting(program.grpc_port)) server.grpc_port = PortIn(*port);
  server.is_partly_read = command.MayChange(program.model) || command.MayChange(program.port);
  server.has_certificate = command.Setting({"--ssl-certfile", "--ssl-cert-file"}).has_value();
  if (program.read_more != nullptr) program.read_more(command, server);
  return server;
}

}  // namespace

Server ReadServer(const Json& container, std::string_view runtime_type) {
  const std::vector<CommandLine> commands = CommandLine::AllOf(container);
  for (const CommandLine& command : commands | std::views::reverse) {
    if (const Program* program = ProgramRunBy(command)) return Read(*program, command);
  }
  const CommandLine& command = commands.back();
  const Program* of_image = ProgramNamedIn(TextAt(container, "/image"));
  if (of_image != nullptr && !container.contains("command")) {
    Json whole = container;
    whole["command"] = of_image->entry_point;
    return Read(*of_image, CommandLine::AllOf(whole).back());
  }
  if (const Program* of_runtime = ProgramNamedIn(runtime_type)) return Read(*of_runtime, command);
  const bool is_like_vllm = command.Setting(kLikeVllm.model).has_value();
  if (of_image == nullptr) return Read(is_like_vllm ? kLikeVllm : kLikeKServe, command);
  // A command of the user's own may wrap the image's server, or be another program on its libraries.
  Server server = Read(*of_image, command);
  if (!is_like_vllm) server.protocol.clear();
  return server;
}

}  // namespace spillway::convert
