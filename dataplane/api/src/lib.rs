//! All that the author of a Penstock component sees.
