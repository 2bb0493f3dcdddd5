spillway_part(dispatch USES api)
