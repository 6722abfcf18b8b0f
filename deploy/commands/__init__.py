"""The actions of `tilegate deploy`, and `tilegate doctor`."""
