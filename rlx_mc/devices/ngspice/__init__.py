"""What a device uses to write itself as cards for ngspice, in a replay."""
