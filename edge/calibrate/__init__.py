"""The guided steps of `tilegate calibrate`, and what they work out."""
