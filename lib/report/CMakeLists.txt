spillway_part(report USES text)
