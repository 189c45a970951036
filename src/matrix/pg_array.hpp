// Matrices in PostgreSQL's arrays: checking them, reading them and making them.
#pragma once

#include <optional>
#include <string>

#include "matrix/pacer.hpp"
#include "matrix/shape.hpp"
#include "pg/catalog.hpp"
#include "pg/values.hpp"

namespace plcuda::matrix {

inline const Checkpoint allow_cancel = pg::check_for_interrupts;

// All are passed by value: an element is the low bytes of its Datum.
struct ElementType {
  Oid oid;
  Oid array_oid;
  size_t size;
  const char* name;
};

// If a matrix cannot hold the type, the first returns null and the second throws.
const ElementType* find_element_type(Oid oid);
const ElementType& element_type(Oid oid);

// The value that an error is about.
struct Subject {
  static Subject only_argument() { return {"The array", 0}; }
  static Subject argument(size_t number) { return {"Argument", number}; }
  static Subject input_row(size_t number) { return {"Input row", number}; }

  // For the start of a sentence.
  std::string text() const;

  const char* noun;
  size_t number;
};

// `position` is in the form "in column 2" or "at [3][2]".
Error null_element_error(Subject subject, const std::string& position);

// An array that passed the checks. An empty one is a 0 x 0 matrix.
struct Matrix {
  const ElementType& type;
  Shape shape;
  int dimensions;
  const std::byte* values;
};

// Throws if the array is no matrix. The values lie in the datum or in the current memory context.
Matrix read_matrix(Datum array, Subject subject);

// These two fetch no more of a stored array than its header.
Shape read_shape(Datum array, Subject subject);
std::optional<Shape> shape_if_matrix(Datum array);

struct NewMatrix {
  Datum array;
  std::byte* values;  // For the caller to fill.
};

// Allocates in the current memory context. Throws first if an array cannot hold the matrix.
NewMatrix new_matrix(const ElementType& type, Shape shape);

}  // namespace plcuda::matrix
