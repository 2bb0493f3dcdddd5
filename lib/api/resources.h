#pragma once

#include <map>
#include <string>

namespace spillway {

// Amounts by Kubernetes resource name: cores for "cpu", bytes for "memory", devices for the rest.
using Resources = std::map<std::string, double, std::less<>>;
using Labels = std::map<std::string, std::string, std::less<>>;

// The amount of one resource; zero if it is not listed.
double Amount(const Resources& resources, std::string_view name);

// Adds `times` copies of `amounts` to `total`. A negative `times` takes them away.
void Add(Resources& total, const Resources& amounts, double times = 1);

// How many pods that each request `request` fit in `room`, up to the kubelet's default limit of 110.
int CountThatFit(const Resources& request, const Resources& room);

// The part of `room` that `request` takes, by the resource of which it takes most.
double ShareOf(const Resources& request, const Resources& room);

// Whether `labels` has every label of `selector`.
bool Matches(const Labels& selector, const Labels& labels);

}  // namespace spillway
