! The calls of virgo_inline.h, which explains them. Compile virgo_fortran.c beside it.
module virgo_inline
  use, intrinsic :: iso_c_binding
  implicit none

  enum, bind(c)
    enumerator :: virgo_ok = 0, virgo_bad_input, virgo_bad_model, virgo_bad_file, virgo_unexpected
    enumerator :: virgo_no_python
  end enum
  enum, bind(c)
    enumerator :: virgo_float32 = 1, virgo_float64, virgo_int64, virgo_uint64, virgo_int32
    enumerator :: virgo_uint32, virgo_long_double, virgo_int16, virgo_int8
  end enum

  ! A vector is three consecutive values, as in an array of shape (3, n).
  type, bind(c) :: virgo_field
    type(c_ptr) :: data = c_null_ptr
    integer(c_int64_t) :: stride = 0
    integer(c_int) :: type = 0
  end type

  type, bind(c) :: virgo_units
    real(c_double) :: length_in_cm = 0, mass_in_g = 0, velocity_in_cm_per_s = 0
    real(c_double) :: hubble = 0, omega_matter = 0, omega_lambda = 0, omega_baryon = 0
    integer(c_int) :: comoving = 0
  end type

  type, bind(c) :: virgo_gas
    integer(c_int64_t) :: count = 0
    type(virgo_field) :: id, position, normal, mach, smoothing_length
    type(virgo_field) :: shock_speed, upstream_density, obliquity, pressure_ratio, type
    type(virgo_field) :: velocity, density, internal_energy, mass
    type(virgo_field) :: magnetic_field, star_formation_rate
    type(virgo_field) :: velocity_divergence, velocity_curl, entropy_rate, pressure_gradient
  end type

  type, bind(c) :: virgo_labels
    type(virgo_field) :: shock_id, confidence, proton_efficiency, electron_efficiency, mach, normal
  end type

  type, bind(c) :: virgo_jump
    type(virgo_field) :: shock_speed, upstream_density, downstream_density
    type(virgo_field) :: upstream_temperature, downstream_temperature, obliquity
    type(virgo_field) :: compression, momentum_slope, shock_probability, mach_uncertainty
  end type

  type, bind(c) :: virgo_members
    integer(c_int64_t) :: count = 0
    type(virgo_field) :: id, group, subhalo, type, position, mass
    integer(c_int64_t) :: first_group = 0, no_group = 0
    type(virgo_field) :: velocity, binding
  end type

  type, bind(c), private :: virgo_setup
    type(c_ptr) :: paths(3)
    real(c_double) :: box_size(3) = 0
    type(virgo_units) :: units
  end type

  interface
    integer(c_int) function virgo_classify(time, gas, labels) bind(c)
      import
      real(c_double), value :: time
      type(virgo_gas), intent(in) :: gas
      type(virgo_labels), intent(in) :: labels
    end function

    integer(c_int) function virgo_refresh(time, gas, labels) bind(c)
      import
      real(c_double), value :: time
      type(virgo_gas), intent(in) :: gas
      type(virgo_labels), intent(in) :: labels
    end function

    integer(c_int) function virgo_output_fronts(number, time, gas, labels) bind(c)
      import
      integer(c_int), value :: number
      real(c_double), value :: time
      type(virgo_gas), intent(in) :: gas
      type(virgo_labels), intent(in) :: labels
    end function

    subroutine virgo_also_write(jump) bind(c)
      import
      type(virgo_jump), intent(in) :: jump
    end subroutine

    integer(c_int) function virgo_output_halos(number, time, members) bind(c)
      import
      integer(c_int), value :: number
      real(c_double), value :: time
      type(virgo_members), intent(in) :: members
    end function

    integer(c_int) function virgo_needs_refresh() bind(c)
      import
    end function

    integer(c_int) function virgo_refresh_is_due(time) bind(c)
      import
      real(c_double), value :: time
    end function

    integer(c_int) function virgo_finalize() bind(c)
      import
    end function
  end interface

contains

  ! `comm` is MPI's integer handle; with mpi_f08, that is comm%MPI_VAL.
  integer function virgo_init(comm, model, run, settings, box_size, units)
    integer, intent(in) :: comm
    character(*), intent(in), optional :: model, run, settings
    real(c_double), intent(in), optional :: box_size(3)
    type(virgo_units), intent(in), optional :: units
    character(4096, c_char), target :: paths(3)
    type(virgo_setup) :: setup
    interface
      integer(c_int) function virgo_init_fortran(comm, setup) bind(c)
        import
        integer(c_int), value :: comm
        type(virgo_setup), intent(in) :: setup
      end function
    end interface

    paths = c_null_char
    if (present(model)) paths(1) = trim(model) // c_null_char
    if (present(run)) paths(2) = trim(run) // c_null_char
    if (present(settings)) paths(3) = trim(settings) // c_null_char
    if (present(box_size)) setup%box_size = box_size
    if (present(units)) setup%units = units
    setup%paths = [c_loc(paths(1)), c_loc(paths(2)), c_loc(paths(3))]
    virgo_init = virgo_init_fortran(int(comm, c_int), setup)
  end function

  integer function virgo_load_model(model)
    character(*), intent(in) :: model
    interface
      integer(c_int) function in_c(model) bind(c, name="virgo_load_model")
        import
        character(kind=c_char), intent(in) :: model(*)
      end function
    end interface

    virgo_load_model = in_c(trim(model) // c_null_char)
  end function

  integer function virgo_save_state(folder, time)
    character(*), intent(in) :: folder
    real(c_double), intent(in) :: time
    interface
      integer(c_int) function save_in_c(folder, time) bind(c, name="virgo_save_state")
        import
        character(kind=c_char), intent(in) :: folder(*)
        real(c_double), value :: time
      end function
    end interface

    virgo_save_state = save_in_c(trim(folder) // c_null_char, time)
  end function

  integer function virgo_load_state(folder, time)
    character(*), intent(in) :: folder
    real(c_double), intent(in) :: time
    interface
      integer(c_int) function load_in_c(folder, time) bind(c, name="virgo_load_state")
        import
        character(kind=c_char), intent(in) :: folder(*)
        real(c_double), value :: time
      end function
    end interface

    virgo_load_state = load_in_c(trim(folder) // c_null_char, time)
  end function

  function virgo_error() result(message)
    character(:), allocatable :: message
    character(4096, c_char), pointer :: text
    interface
      type(c_ptr) function error_in_c() bind(c, name="virgo_error")
        import
      end function
    end interface

    call c_f_pointer(error_in_c(), text)
    message = text(:index(text, c_null_char) - 1)
  end function

end module
