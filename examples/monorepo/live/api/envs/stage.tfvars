servers = 2
