spillway_part(convert USES kube report)
