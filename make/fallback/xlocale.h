// A PostgreSQL that was configured on glibc before 2.26, as conda-forge's is, includes this header.
// Later versions have all of it in <locale.h>.
