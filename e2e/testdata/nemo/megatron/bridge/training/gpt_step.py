forward_step = None
