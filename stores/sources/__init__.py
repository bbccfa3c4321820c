"""Reading frames from video files, URLs, images, TIFF stacks, arrays and frame stores."""
