#pragma once

#include <map>
#include <string>

namespace spillway {

// Amounts by Kubernetes resource name: cores for "cpu", bytes for "memory", devices for the rest.
using Resources = std::map<std::string, double, std::less<>>;
using Labels = std::map<std::string, std::string, std::less<>>;

inline constexpr std::string_view kDisk = "ephemeral-storage";

// The amount of one resource; zero if it is not listed.
double Amount(const Resources& resources, std::string_view name);

// Adds `times` copies of `amounts` to `total`. A negative `times` takes them away.
void Add(Resources& total, const Resources& amounts, double times = 1);

// Takes `times` copies of `request` out of `room`. A resource that `room` does not list stays unlisted.
void Take(Resources& room, const Resources& request, double times = 1);

// Raises each of `amounts` to at least what `least` has.
void RaiseTo(Resources& amounts, const Resources& least);

// How many pods that each request `request` fit in `room`, up to the kubelet's default limit of 110. A room
// has none of a resource that it does not list, except of disk, which every node has.
int CountThatFit(const Resources& request, const Resources& room);

// The part of `room` that `request` takes, by the resource of which it takes most.
double ShareOf(const Resources& request, const Resources& room);

// Whether `labels` has every label of `selector`.
bool Matches(const Labels& selector, const Labels& labels);

}  // namespace spillway
