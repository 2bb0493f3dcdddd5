spillway_part(workload USES net protocols report)
