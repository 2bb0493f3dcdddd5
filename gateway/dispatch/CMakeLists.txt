spillway_part(dispatch USES engine)
