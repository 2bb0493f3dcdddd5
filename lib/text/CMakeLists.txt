spillway_part(text USES api)
