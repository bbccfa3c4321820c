"""Everything that reads or writes: video, data sets, frame stores and result stores."""
