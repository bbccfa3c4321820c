"""From maps to blobs, from blobs to tracks, and from tracks to events. No step needs a later frame."""
