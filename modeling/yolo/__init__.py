"""The sign paper: YOLOv5s, its CBAM and ASFF modules, and its losses."""
