// Sorting and selection on keys: unsigned integers whose order is that of the numbers. The file
// that includes this has defined `Key`, a type `Item` of twice its size, NAME(), and `make_keys`.
//
// An item is a key above its position, so equal numbers keep their order. A few of a long row are
// selected with a heap, which a whole block of keys passes by if none beats its worst. A short row
// is sorted by counting the items below each, and a long one by a radix sort from the lowest byte
// up. NOLINTBEGIN(bugprone-macro-parentheses)

static void NAME(sift_down)(Item *heap, int64_t count, Item item, int64_t at) {
  for (int64_t child; (child = 2 * at + 1) < count; at = child) {
    child += child + 1 < count && heap[child + 1] > heap[child];
    if (heap[child] <= item) break;
    heap[at] = heap[child];
  }
  heap[at] = item;
}

INLINE Item NAME(item_of)(Key key, int64_t position) {
  return (Item)key << 32 | (uint32_t)position;
}

INLINE Key NAME(least_key)(const Key *keys, int64_t count) {
  Key least = (Key)-1;
  _Pragma("omp simd reduction(min : least)") for (int64_t i = 0; i < count; i++) least =
      keys[i] < least ? keys[i] : least;
  return least;
}

static void NAME(select_row)(const ArgSort *sort, const Key *row, Item *heap, int64_t *positions) {
  const int64_t kept = sort->kept;
  Key keys[KEY_BLOCK];
  for (int64_t first = 0; first < sort->length; first += KEY_BLOCK) {
    int64_t count = min_int(KEY_BLOCK, sort->length - first), i = 0;
    NAME(make_keys)
    (sort->dtype, sort->is_descending, !sort->is_descending, count, row + first, keys);
    for (; i < count && first + i < kept; i++) {
      heap[first + i] = NAME(item_of)(keys[i], first + i);
      for (int64_t at = kept / 2 - 1; first + i == kept - 1 && at >= 0; at--)
        NAME(sift_down)(heap, kept, heap[at], at);
    }
    for (int64_t end; i < count; i = end) {
      end = min_int(i + SCREENED_KEYS, count);
      Key worst = (Key)(heap[0] >> 32);
      if (end - i == SCREENED_KEYS && NAME(least_key)(keys + i, SCREENED_KEYS) >= worst) continue;
      for (; i < end; i++)
        if (keys[i] < worst) {
          NAME(sift_down)(heap, kept, NAME(item_of)(keys[i], first + i), 0);
          worst = (Key)(heap[0] >> 32);
        }
    }
  }
  for (int64_t count = kept - 1; count >= 0; count--) {
    positions[count] = (uint32_t)heap[0];
    NAME(sift_down)(heap, count, heap[count], 0);
  }
}

static void NAME(sort_short_row)(const ArgSort *sort, const Key *keys, int64_t *positions) {
  for (uint32_t i = 0, length = (uint32_t)sort->length; i < length; i++) {
    Key own = keys[i], place = 0;
    _Pragma("omp simd reduction(+ : place)") for (Key j = 0; j < (length + 15) / 16 * 16; j++)
        place += (keys[j] < own) | ((keys[j] == own) & (j < i));
    if (place < (Key)sort->kept) positions[place] = i;
  }
}

// Merges a row that is at most two sorted runs, as the indices of sparse tensors mostly are.
static bool NAME(merge_runs)(const ArgSort *sort, const Key *keys, int64_t *positions) {
  const int64_t length = sort->length;
  int64_t middle = length;
  for (int64_t i = 1; i < length; i++) {
    if (keys[i - 1] <= keys[i]) continue;
    if (middle < length) return false;
    middle = i;
  }
  for (int64_t i = 0, left = 0, right = middle; i < sort->kept; i++) {
    bool takes_right = left == middle || (right < length && keys[right] < keys[left]);
    positions[i] = takes_right ? right : left;
    right += takes_right, left += !takes_right;
  }
  return true;
}

static void NAME(sort_long_row)(const ArgSort *sort, const Key *keys, Item *items,
                                int64_t *positions) {
  const int64_t length = sort->length;
  uint32_t counts[sizeof(Key)][256] = {0};
  Item *other = items + length;
  for (int64_t i = 0; i < length; i++) {
    items[i] = NAME(item_of)(keys[i], i);
    UNROLL for (int byte = 0; byte < (int)sizeof(Key); byte++)
        counts[byte][keys[i] >> 8 * byte & 255]++;
  }
  for (int byte = 0; byte < (int)sizeof(Key); byte++) {
    uint32_t *starts = counts[byte];
    if (starts[keys[0] >> 8 * byte & 255] == length) continue;
    for (uint32_t digit = 0, start = 0; digit < 256; digit++)
      start += starts[digit], starts[digit] = start - starts[digit];
    for (int64_t i = 0; i < length; i++)
      other[starts[((const uint8_t *)&items[i])[4 + byte]]++] = items[i];
    Item *sorted = other;
    other = items, items = sorted;
  }
  for (int64_t i = 0; i < sort->kept; i++) positions[i] = (uint32_t)items[i];
}

static void NAME(sort_rows)(void *context, int64_t start, int64_t end, int slot) {
  const ArgSort *sort = ((const Sorting *)context)->sort;
  Item *items = (Item *)(((const Sorting *)context)->scratch + slot * row_scratch(sort));
  for (int64_t index = start; index < end; index++) {
    const Key *row = (const Key *)sort->input + index * sort->length;
    int64_t *positions = sort->positions + index * sort->kept;
    if (selects(sort)) {
      NAME(select_row)(sort, row, items, positions);
      continue;
    }
    Key *keys = (Key *)(items + 2 * sort->length);
    NAME(make_keys)
    (sort->dtype, sort->is_descending, !sort->is_descending, sort->length, row, keys);
    memset(keys + sort->length, 255, 16 * sizeof(Key));
    if (sort->length <= MAX_SHORT_ROW)
      NAME(sort_short_row)(sort, keys, positions);
    else if (!NAME(merge_runs)(sort, keys, positions))
      NAME(sort_long_row)(sort, keys, items, positions);
  }
}

static void NAME(arg_max_long_rows)(void *context, int64_t start, int64_t end, int slot UNUSED) {
  const ArgMax *search = context;
  Key keys[KEY_BLOCK];
  for (int64_t row = start; row < end; row++) {
    const Key *input = (const Key *)search->input + row * search->length;
    Key best = (Key)-1;
    int64_t position = 0;
    for (int64_t first = 0; first < search->length; first += KEY_BLOCK) {
      int64_t count = min_int(KEY_BLOCK, search->length - first), padded = round_up(count, 16);
      NAME(make_keys)(search->dtype, !search->wants_smallest, true, count, input + first, keys);
      for (int64_t i = count; i < padded; i++) keys[i] = (Key)-1;
      Key least = NAME(least_key)(keys, padded), place = (Key)-1;
      if (least >= best) continue;
      _Pragma("omp simd reduction(min : place)") for (Key i = 0; i < (Key)padded; i++) {
        Key own = keys[i] == least ? i : (Key)-1;
        place = own < place ? own : place;
      }
      best = least, position = first + (int64_t)place;
    }
    search->positions[row] = position;
  }
}

// Many short rows have their keys made at once.
static void NAME(arg_max_short_rows)(void *context, int64_t start, int64_t end, int slot UNUSED) {
  const ArgMax *search = context;
  const int64_t length = search->length, inner = search->inner, size = length * inner;
  Key keys[KEY_BLOCK];
  for (int64_t count; start < end; start += count) {
    count = min_int(KEY_BLOCK / size, end - start);
    NAME(make_keys)
    (search->dtype, !search->wants_smallest, true, count * size,
     (const Key *)search->input + start * size, keys);
    for (int64_t row = 0; row < count; row++)
      for (int64_t column = 0; column < inner; column++) {
        Item best = (Item)-1;
        for (int64_t i = 0; i < length; i++) {
          Item item = NAME(item_of)(keys[row * size + i * inner + column], i);
          best = item < best ? item : best;
        }
        search->positions[(start + row) * inner + column] = (uint32_t)best;
      }
  }
}

// An item is a strip of the inner axis, whose lines advance together.
static void NAME(arg_max_columns)(void *context, int64_t start, int64_t end, int slot UNUSED) {
  const ArgMax *search = context;
  const int64_t strips = divide_up(search->inner, KEY_BLOCK);
  Key keys[KEY_BLOCK], best[KEY_BLOCK], places[KEY_BLOCK];
  for (int64_t item = start; item < end; item++) {
    int64_t outer = item / strips, first = item % strips * KEY_BLOCK;
    int64_t count = min_int(KEY_BLOCK, search->inner - first),
            rows = strips > 1 ? 1 : KEY_BLOCK / count;
    const Key *input = (const Key *)search->input + outer * search->length * search->inner + first;
    memset(best, 255, count * sizeof(Key)), memset(places, 0, count * sizeof(Key));
    for (int64_t row = 0, held = rows; row < search->length; row++, held++) {
      if (held == rows) {
        int64_t size = min_int(rows, search->length - row) * count;
        const Key *from = input + row * search->inner;
        NAME(make_keys)(search->dtype, !search->wants_smallest, true, size, from, keys);
        held = 0;
      }
      SIMD for (int64_t i = 0; i < count; i++) {
        Key key = keys[held * count + i], old = best[i], place = places[i];
        best[i] = key < old ? key : old, places[i] = key < old ? (Key)row : place;
      }
    }
    for (int64_t i = 0; i < count; i++)
      search->positions[outer * search->inner + first + i] = (int64_t)places[i];
  }
}

// NOLINTEND(bugprone-macro-parentheses)
