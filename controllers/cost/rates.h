#pragma once

#include "controllers/cluster.h"
#include "lib/api/cost_record.h"

namespace spillway {

// What the cluster's pods and nodes cost at one moment. Every node that exists or is on order is paid for
// once: by the pods that request its room, and for the rest as idle.
struct Rates {
  CostRecord hour;                   // What an hour would cost if nothing changed, without calls.
  std::map<std::string, int> nodes;  // By pool.
  // By service, in dollars an hour: its replicas' room, and its part of the spare room on the nodes that
  // replicas need.
  std::map<CostRecord::Name, double> node_shares;
};

Rates RatesOf(const Cluster& cluster);

}  // namespace spillway
