#include "ir/verify_op.h"

#include "ir/context.h"
#include "ir/dense.h"
#include "ir/groups.h"
#include "ir/verify.h"

static bool verify_region_count(const Op *op) {
  int fixed = 0, count = op->regions.count;
  for (int i = 0; i < op->info->region_count; i++) fixed += !op->info->regions[i].is_variadic;
  if (fixed < op->info->region_count)
    return count >= fixed || op_error(op, "expected %d or more regions", fixed);
  if (count == fixed) return true;
  if (fixed < 2) return op_error(op, "requires %s", fixed ? "one region" : "zero regions");
  return op_error(op, "expected %d regions", fixed);
}

static bool verify_value_count(const Groups *groups) {
  const Op *op = groups->op;
  int fixed = groups_fixed_count(groups), count = groups->values.count;
  if (fixed < groups->count)
    return count >= fixed ||
           op_error(op, "expected %d or more %ss, but found %d", fixed, groups->noun, count);
  if (count == fixed) return true;
  if (fixed == 0) return op_error(op, "requires zero %ss", groups->noun);
  if (fixed == 1)
    return op_error(op, "requires %s %s", *groups->noun == 'o' ? "a single" : "one", groups->noun);
  return op_error(op, "expected %d %ss, but found %d", fixed, groups->noun, count);
}

static bool has_counted_group(const Groups *groups) {
  for (int i = 0; i < groups->count; i++)
    if (groups->decls[i].count_attr) return true;
  return false;
}

static bool verify_group_lengths(const Groups *groups) {
  const Op *op = groups->op;
  const char *name = groups->sizes_attr;
  if (!name) {
    int fixed = groups_fixed_count(groups), variable = groups->count - fixed;
    // Lists of types may differ in length; only the op's own code can then tell them apart.
    return variable < 2 || !has_counted_group(groups) ||
           (groups->values.count - fixed) % variable == 0 ||
           op_error(op, "requires its variadic %ss to have the same length", groups->noun);
  }
  Attr sizes = dict_get(op->attrs, name);
  if (!attr_is(sizes, ATTR_DENSE_ARRAY) || dense_dtype(sizes) != DT_I32)
    return op_error(op, "requires dense i32 array attribute '%s'", name);
  if (dense_count(sizes) != groups->count)
    return op_error(op,
                    "'%s' attribute for specifying %s segments must have %d elements, but got %d",
                    name, groups->noun, groups->count, (int)dense_count(sizes));
  long long total = 0;
  for (int i = 0; i < groups->count; i++) {
    if (dense_int(sizes, i) < 0)
      return op_error(op, "'%s' attribute cannot have negative elements", name);
    total += dense_int(sizes, i);
  }
  return total == groups->values.count ||
         op_error(op,
                  "%s count (%d) does not match with the total size (%lld) specified in "
                  "attribute '%s'",
                  groups->noun, groups->values.count, total, name);
}

static bool verify_group_types(const Groups *groups, bool check_tensors) {
  int index = 0;
  for (int i = 0; i < groups->count; i++) {
    const ValueDecl *decl = &groups->decls[i];
    Values values = group_values(groups, i);
    if ((decl->arity == ARITY_ONE && values.count != 1) ||
        (decl->arity == ARITY_OPTIONAL && values.count > 1))
      return op_error(groups->op, "%s group starting at #%d requires %s1 element, but found %d",
                      groups->noun, index, decl->arity == ARITY_ONE ? "" : "0 or ", values.count);
    FOR_EACH(value, values) {
      if (decl->constraint && (check_tensors || !type_is_tensor(value->type)) &&
          !decl->constraint->accepts(value->type))
        return op_error(groups->op, "%s #%d must be %s%s, but got '%s'", groups->noun, index,
                        decl->arity == ARITY_VARIADIC ? "variadic of " : "",
                        decl->constraint->description, type_text(value->type));
      index++;
    }
  }
  return true;
}

// The attribute that says how long a variadic group is, or NULL.
static const char *length_attr(const ValueDecl *decl) {
  if (decl->arity != ARITY_VARIADIC) return NULL;
  return decl->count_attr ? decl->count_attr : decl->type_attr;
}

static bool lengths_are_known(const Groups *groups) {
  return groups->sizes_attr || groups->count - groups_fixed_count(groups) < 2;
}

// A list of results that is declared like a list of operands is as long.
static bool verify_shared_lengths(const Groups *operands, const Groups *results) {
  for (int r = 0; r < results->count; r++) {
    const char *attr = length_attr(&results->decls[r]);
    if (!attr || !lengths_are_known(operands) || !lengths_are_known(results)) continue;
    for (int o = 0; o < operands->count; o++) {
      const char *other = length_attr(&operands->decls[o]);
      if (other && !strcmp(attr, other) &&
          group_values(operands, o).count != group_values(results, r).count)
        return op_error(operands->op, "requires '%s' and '%s' to have the same length",
                        operands->decls[o].name, results->decls[r].name);
    }
  }
  return true;
}

static bool verify_attrs(const Op *op) {
  const OpInfo *info = op->info;
  for (int i = 0; i < info->attr_count; i++) {
    const AttrDecl *decl = &info->attrs[i];
    if (decl->role == ATTR_REQUIRED && !decl->default_text && !op_has_attr(op, decl->name))
      return op_error(op, "requires attribute '%s'", decl->name);
  }
  for (int i = 0; i < info->attr_count; i++) {
    const AttrDecl *decl = &info->attrs[i];
    if (decl->role == ATTR_DERIVED || !decl->constraint) continue;
    Attr attr = dict_get(op->attrs, decl->name);
    if (attr && !decl->constraint->accepts(attr))
      return op_error(op, "attribute '%s' failed to satisfy constraint: %s", decl->name,
                      decl->constraint->description);
  }
  return true;
}

static bool verify_constant_shape(const Op *op) {
  if (!op_has_trait(op, TRAIT_CONSTANT) || op->results.count != 1) return true;
  if (result_type(op, 0)->kind == TYPE_DIALECT) return true; // A runtime's handle has no shape.
  Attr value = value_dense(op_result(op, 0));
  // TensorFlow lets a single number be of any rank.
  return !value || shapes_compatible(value->type, result_type(op, 0)) ||
         (dense_count(value) == 1 && type_element_count(result_type(op, 0)) == 1) ||
         op_error(op, "has a value of type '%s', which does not fit its result",
                  type_text(value->type));
}

static bool verify_block_counts(const Op *op) {
  for (int i = 0; i < op->regions.count; i++) {
    // A variadic group comes last, and takes the remaining regions.
    const RegionDecl *decl = &op->info->regions[min_int(i, op->info->region_count - 1)];
    if (!decl->has_one_block) continue;
    if (!region_has_one_block(op_region(op, i)))
      return op_error(op, "region #%d ('%s') failed to verify constraint: region with 1 blocks", i,
                      decl->name);
    if (!op_body(op, i)->first && !op_has_trait(op, TRAIT_NO_TERMINATOR))
      return op_error(op, "expects a non-empty block");
  }
  return true;
}

static bool run_checks(Op *op, CheckKind kind) {
  for (int i = 0; i < op->info->check_count; i++) {
    const Check *check = &op->info->checks[i];
    if (check->kind != kind || check->holds(op)) continue;
    return check->description ? op_error(op, "failed to verify that %s", check->description)
                              : false;
  }
  return true;
}

bool verify_declared(Op *op) {
  if (!op->id) return true;
  Groups operands = operand_groups(op), results = result_groups(op);
  if (!verify_region_count(op) || !verify_value_count(&results)) return false;
  if (op->successors.count != op->info->successor_count)
    return op_error(op, "requires %d successors but found %d", op->info->successor_count,
                    op->successors.count);
  bool check_tensors = !op->info->dialect->tensor_types_are_limits;
  return verify_value_count(&operands) && verify_group_lengths(&operands) &&
         verify_group_lengths(&results) && verify_attrs(op) &&
         verify_group_types(&operands, check_tensors) &&
         verify_group_types(&results, check_tensors) && verify_block_counts(op) &&
         run_checks(op, CHECK_VALID) && (!op->info->hooks->verify || op->info->hooks->verify(op)) &&
         verify_constant_shape(op) &&
         (op->info->hooks->verify_symbols || verify_shared_lengths(&operands, &results));
}

bool op_is_valid(Op *op) {
  op->context->muted++;
  bool is_valid = verify_declared(op);
  op->context->muted--;
  return is_valid;
}

bool verify_limits(Op *op, CheckKind strictest) {
  if (!op->id) return true;
  Groups operands = operand_groups(op), results = result_groups(op);
  if (!verify_group_types(&operands, true) || !verify_group_types(&results, true)) return false;
  for (CheckKind kind = CHECK_RUNTIME; kind <= strictest; kind++)
    if (!run_checks(op, kind)) return false;
  return true;
}

bool verify_parent(const Op *op, OpId parent) {
  return op_is(op_parent(op), parent) ||
         op_error(op, "expects parent op '%s'", op_info_of(op->context, parent)->name);
}
