"""A small head on frozen DINOv2 features, which learns a field's objects from one photo up."""
