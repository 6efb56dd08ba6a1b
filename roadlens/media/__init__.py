"""Files in and out. `photo` needs Pillow alone; the video modules need PyAV."""
