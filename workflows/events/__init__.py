"""From footage to events: tables, tracks, pictures, clips and a page."""
