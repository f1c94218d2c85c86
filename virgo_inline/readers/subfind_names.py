"""What SUBFIND calls its haloes' properties, in HDF5 and in OpenGadget3's blocks."""

# Each field's dataset, and its labels: the first is the usual one, the second with SO_BAR_INFO.
SUBFIND_FIELDS: dict[str, tuple[str, ...]] = {
    "group_lengths": ("GroupLenType", "GLEN"),
    "group_subhalos": ("GroupNsubs", "NSUB"),
    "group_mass": ("GroupMass", "MTOT"),
    "group_masses": ("GroupMassType",),
    "group_position": ("GroupPos", "GPOS"),
    "group_velocity": ("GroupVel",),
    "group_virial_mass": ("Group_M_TopHat200", "MTOP", "MVIR"),
    "group_virial_radius": ("Group_R_TopHat200", "RTOP", "RVIR"),
    "group_m200c": ("Group_M_Crit200", "MCRI"),
    "group_r200c": ("Group_R_Crit200", "RCRI"),
    "group_m500c": ("Group_M_Crit500", "M5CC"),
    "group_r500c": ("Group_R_Crit500", "R5CC"),
    "group_m200m": ("Group_M_Mean200", "MMEA", "M200"),
    "group_r200m": ("Group_R_Mean200", "RMEA", "R200"),
    "subhalo_lengths": ("SubhaloLenType", "SLEN"),
    "subhalo_most_bound": ("SubhaloIDMostbound",),
    "subhalo_mass": ("SubhaloMass", "MSUB"),
    "subhalo_masses": ("SubhaloMassType", "SMST"),
    "subhalo_position": ("SubhaloPos", "SPOS"),
    "subhalo_velocity": ("SubhaloVel", "SVEL"),
    "subhalo_spin": ("SubhaloSpin", "SPIN"),
    "subhalo_vmax": ("SubhaloVmax", "VMAX"),
    "subhalo_vmax_radius": ("SubhaloVmaxRad", "RMAX"),
    "subhalo_half_mass_radius": ("SubhaloHalfmassRad", "RHMS"),
}
