"""Springs as VRMC_springBone data, which a runtime simulates."""
