spillway_part(engine USES api)
