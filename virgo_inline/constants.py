"""Physical constants in cgs units, with Gadget's values."""

KILOPARSEC, SOLAR_MASS = 3.085678e21, 1.989e33
CRITICAL_DENSITY = 1.87834e-29  # for h = 1
HUBBLE_RATE = 1e7 / (1000 * KILOPARSEC)  # 100 km/s/Mpc
BOLTZMANN, PROTON_MASS = 1.38065e-16, 1.67262178e-24
