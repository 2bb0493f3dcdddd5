# Argo CD's health check for Spillway's resources. This is a patch: applied whole, it would replace your settings.
#
#   kubectl patch configmap argocd-cm --namespace argocd --patch-file health.yaml
apiVersion: v1
kind: ConfigMap
metadata: {name: argocd-cm}
data:
  resource.customizations.health.spillway.dev_InferenceService: &check |
    -- The health that each reason for a false condition gives. `other` is for the rest.
    local verdicts = {
      Ready = {
        GatewayPending = "Progressing", ReplicasPending = "Progressing", Deleting = "Progressing",
        other = "Degraded",
      },
      RolledOut = {
        Progressing = "Progressing", AwaitingProfile = "Progressing", Held = "Suspended",
        Paused = "Suspended", other = "Degraded",
      },
      -- Lateness that passes by itself is for alerts, and should not fail a sync.
      MeetingSLO = {
        ObjectiveUnreachable = "Degraded", CostLimit = "Degraded", CapacityLimit = "Degraded",
        Errors = "Degraded", SecretUnreadable = "Degraded",
      },
      Profiled = {ProfilingFailed = "Degraded"},
    }
    -- A held service makes no progress, so Suspended outranks Progressing.
    local rank = {Healthy = 0, Progressing = 1, Suspended = 2, Degraded = 3}

    local status = obj.status or {}
    if status.observedGeneration ~= obj.metadata.generation then
      return {status = "Progressing", message = "Waiting for the operator to read this spec."}
    end

    local health = {status = "Healthy", message = status.plan and status.plan.summary}
    for _, condition in ipairs(status.conditions or {}) do
      local reasons = verdicts[condition.type] or {}
      local verdict = condition.status == "False" and (reasons[condition.reason] or reasons.other)
      -- An invalid spec leaves the other conditions as they were for an earlier one.
      local is_current = condition.observedGeneration == obj.metadata.generation
      if verdict and is_current and rank[verdict] > rank[health.status] then
        health = {status = verdict, message = condition.reason .. ": " .. (condition.message or "")}
      end
    end
    return health
  resource.customizations.health.spillway.dev_CapacityPool: *check
