SELECT newest_placement() AS placement
