# Set PDK_ROOT to the folder that holds sky130A.
netlist: sky130_ota.cir
corners:
  lib: [tt_mm, ss_mm, ff_mm]
  temp: [-40, 85]
probes: [gm(XM1), gm(XM1)/id(XM1)]
specs:
  offset: -16m..8m
  headroom: 50m..
  gain: 38..
  bandwidth: 18meg..
min_yield: 99%
