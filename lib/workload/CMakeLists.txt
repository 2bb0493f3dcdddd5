spillway_part(workload USES engine net protocols report)
