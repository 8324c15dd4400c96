"""Prints the infeed, in MW, of a star of feeders in the first periods of a wide profile.

python tests/power_flow.py profile.csv
"""

import sys

import pandapower as pp
import pandas as pd
from pandapower.control import ConstControl
from pandapower.timeseries import DFData, OutputWriter, run_timeseries

PERIODS = range(6)

profile = pd.read_csv(sys.argv[1]).drop(columns="period_start")
net = pp.create_empty_network()
source = pp.create_bus(net, 33)
pp.create_ext_grid(net, source)
for name in profile:
    pp.create_load(net, bus := pp.create_bus(net, 33), 0, name=name)
    pp.create_line_from_parameters(net, source, bus, 1, 0.1, 0.1, 0, 1)
ConstControl(net, "load", "p_mw", net.load.index, net.load["name"], DFData(profile))
results = OutputWriter(net, PERIODS, log_variables=[("res_ext_grid", "p_mw")])
run_timeseries(net, PERIODS, verbose=False, numba=False)
print(results.output["res_ext_grid.p_mw"][0].tolist())
