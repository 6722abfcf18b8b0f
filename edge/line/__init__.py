"""Belt position, the tile tracker and the gates. The only code that touches GPIO."""
