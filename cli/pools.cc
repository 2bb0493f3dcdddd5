#include <unistd.h>

#include <iostream>
#include <map>

#include "cli/cluster_flags.h"
#include "cli/commands.h"
#include "controllers/pool/suggestions.h"
#include "lib/api/fields.h"
#include "lib/kube/client.h"
#include "lib/text/text_file.h"

namespace spillway {
namespace {

std::optional<double> ReadPrice(std::string_view text) {
  if (text.starts_with('$')) text.remove_prefix(1);
  const std::optional<double> price = ToNumber(text);
  return price && *price >= 0 && *price <= Range().max ? price : std::nullopt;
}

// A flag names a pool, or else an instance type, which prices those of its pools that no flag names.
Result<> SetPrices(const std::vector<std::string>& flags, std::vector<PoolSuggestion>& pools) {
  std::map<std::string, double> of_types;
  for (const std::string_view flag : flags) {
    const size_t equals = flag.find('=');
    const std::optional<double> price = ReadPrice(flag.substr(equals + 1));
    if (equals == std::string_view::npos || !price)
      return Fail("--price {} is not like c6i-large=0.085", flag);
    const std::string name = AsPoolName(flag.substr(0, equals));
    const auto pool = std::ranges::find_if(pools, [&](const PoolSuggestion& each) {
      return each.name == name || each.name == flag.substr(0, equals);
    });
    if (pool != pools.end()) {
      pool->price = price;
    } else if (!name.empty() && std::ranges::count(pools, name, &PoolSuggestion::type) > 0) {
      of_types[name] = *price;
    } else {
      return Fail("--price {} names no pool; run without it to see their names", flag);
    }
  }
  for (const auto& [type, price] : of_types) {
    int count = 0;
    for (PoolSuggestion& pool : pools) {
      if (pool.type != type || pool.price) continue;
      pool.price = price;
      ++count;
    }
    if (count > 1) {
      std::cerr << std::format(
          "The {} pools of {} got one price, though their nodes' sizes may differ. "
          "--price POOL=DOLLARS gives each its own.\n",
          count, type);
    }
  }
  return {};
}

void AskForPrice(PoolSuggestion& pool) {
  for (std::string line; !pool.price; pool.price = ReadPrice(line)) {
    std::cerr << std::format("Dollars an hour for one node of {} (none leaves it out): ", pool.name);
    if (!std::getline(std::cin, line) || line.empty()) return;
  }
}

struct Flags {
  kube::ClusterChoice cluster;
  std::vector<std::string> prices;
};

Result<> RunSuggest(const Flags& flags) {
  Result<kube::Config> config = flags.cluster.Load();
  if (!config.ok()) return config.error();
  kube::Client client(*std::move(config));
  Result<std::vector<PoolSuggestion>> suggested = SuggestPools(client);
  if (!suggested.ok()) return suggested.error();
  std::vector<PoolSuggestion>& pools = *suggested;
  if (pools.empty()) return Fail("the cluster has no Ready node for workloads; start one of each kind first");

  if (Result<> set = SetPrices(flags.prices, pools); !set.ok()) return set;
  if (flags.prices.empty() && isatty(STDIN_FILENO) != 0) std::ranges::for_each(pools, AskForPrice);

  std::string wanted;
  for (const PoolSuggestion& pool : pools) {
    if (pool.price) {
      std::cout << ToYaml(pool, pools);
    } else {
      wanted += std::format(" --price {}=DOLLARS", pool.name);
    }
  }
  if (std::ranges::none_of(pools, [](const PoolSuggestion& pool) { return pool.price.has_value(); }))
    return Fail("give the hourly price of one node for each pool that you want:{}", wanted);
  if (!wanted.empty()) std::cerr << "Left out for want of a price:" << wanted << '\n';
  return {};
}

}  // namespace

Run DefinePools(CLI::App& command) {
  const auto flags = std::make_shared<Flags>();
  command.description("Work with CapacityPools")->require_subcommand(1);
  CLI::App& suggest =
      *command.add_subcommand("suggest", "Print CapacityPools for the cluster's nodes. It changes nothing");
  AddClusterFlags(suggest, flags->cluster);
  suggest
      .add_option("--price", flags->prices,
                  "Dollars an hour for one node of a pool or an instance type; may be repeated. Without it, "
                  "you are asked")
      ->type_name("POOL=DOLLARS");
  command.footer(R"(Examples:
  spillway pools suggest > pools.yaml
  spillway pools suggest --price c6i-large=0.085 --price g4dn-xlarge=0.526 | kubectl apply -f -)");
  suggest.footer(command.get_footer());
  return [flags] { return RunSuggest(*flags); };
}

}  // namespace spillway
