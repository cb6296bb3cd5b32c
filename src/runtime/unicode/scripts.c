// The script of each code point, as ICU numbers them.
#include <unictype.h>

#include "runtime/kernel.h"
#include "runtime/unicode/encoding.h"

enum { INVALID_SCRIPT = -1, UNKNOWN_SCRIPT = 103 };

// Unicode's name for each UScriptCode. Those without one have no characters.
// clang-format off
static const char *const script_names[] = {
    "Common", "Inherited", "Arabic", "Armenian", "Bengali", "Bopomofo", "Cherokee", "Coptic",
    "Cyrillic", "Deseret", "Devanagari", "Ethiopic", "Georgian", "Gothic", "Greek", "Gujarati",
    "Gurmukhi", "Han", "Hangul", "Hebrew", "Hiragana", "Kannada", "Katakana", "Khmer", "Lao",
    "Latin", "Malayalam", "Mongolian", "Myanmar", "Ogham", "Old_Italic", "Oriya", "Runic",
    "Sinhala", "Syriac", "Tamil", "Telugu", "Thaana", "Thai", "Tibetan", "Canadian_Aboriginal",
    "Yi", "Tagalog", "Hanunoo", "Buhid", "Tagbanwa", "Braille", "Cypriot", "Limbu", "Linear_B",
    "Osmanya", "Shavian", "Tai_Le", "Ugaritic", "", "Buginese", "Glagolitic", "Kharoshthi",
    "Syloti_Nagri", "New_Tai_Lue", "Tifinagh", "Old_Persian", "Balinese", "Batak", "", "Brahmi",
    "Cham", "", "", "", "", "Egyptian_Hieroglyphs", "", "", "", "Pahawh_Hmong", "Old_Hungarian", "",
    "Javanese", "Kayah_Li", "", "", "Lepcha", "Linear_A", "Mandaic", "", "Meroitic_Hieroglyphs",
    "Nko", "Old_Turkic", "Old_Permic", "Phags_Pa", "Phoenician", "Miao", "", "", "", "", "", "",
    "Vai", "", "Cuneiform", "", "", "Carian", "", "Tai_Tham", "Lycian", "Lydian", "Ol_Chiki",
    "Rejang", "Saurashtra", "SignWriting", "Sundanese", "", "Meetei_Mayek", "Imperial_Aramaic",
    "Avestan", "Chakma", "", "Kaithi", "Manichaean", "Inscriptional_Pahlavi", "Psalter_Pahlavi", "",
    "Inscriptional_Parthian", "Samaritan", "Tai_Viet", "", "", "Bamum", "Lisu", "",
    "Old_South_Arabian", "Bassa_Vah", "Duployan", "Elbasan", "Grantha", "", "", "Mende_Kikakui",
    "Meroitic_Cursive", "Old_North_Arabian", "Nabataean", "Palmyrene", "Khudawadi", "Warang_Citi",
    "", "", "Mro", "Nushu", "Sharada", "Sora_Sompeng", "Takri", "Tangut", "",
    "Anatolian_Hieroglyphs", "Khojki", "Tirhuta", "Caucasian_Albanian", "Mahajani", "Ahom",
    "Hatran", "Modi", "Multani", "Pau_Cin_Hau", "Siddham", "Adlam", "Bhaiksuki", "Marchen", "Newa",
    "Osage", "", "", "", "Masaram_Gondi", "Soyombo", "Zanabazar_Square", "Dogra", "Gunjala_Gondi",
    "Makasar", "Medefaidrin", "Hanifi_Rohingya", "Sogdian", "Old_Sogdian", "Elymaic",
    "Nyiakeng_Puachue_Hmong", "Nandinagari", "Wancho", "Chorasmian", "Dives_Akuru",
    "Khitan_Small_Script", "Yezidi", "Cypro_Minoan", "Old_Uyghur", "Tangsa", "Toto", "Vithkuqi",
    "Kawi", "Nag_Mundari", "", "Garay", "Gurung_Khema", "Kirat_Rai", "Ol_Onal", "Sunuwar", "Todhri",
    "Tulu_Tigalari",
};
// clang-format on

static int32_t script_number(const uc_script_t *script) {
  for (int32_t i = 0; script && i < COUNT_OF(script_names); i++)
    if (!strcmp(script->name, script_names[i])) return i;
  return UNKNOWN_SCRIPT;
}

static void script_shape(Call *call) {
  call_expect_dtype(call, 0, DT_I32);
  call_result(call, 0, DT_I32, dims_of(call->in[0]));
}

static void scripts(Call *call) {
  enum { CACHE_SIZE = 61 };
  struct {
    const uc_script_t *script;
    int32_t number;
  } cache[CACHE_SIZE] = {0};
  const int32_t *codes = call->in[0]->data;
  int32_t *numbers = call->out[0]->data;
  for (int64_t i = 0, count = tensor_count(call->in[0]); i < count; i++) {
    numbers[i] = (uint32_t)codes[i] > LAST_CODE_POINT ? INVALID_SCRIPT : UNKNOWN_SCRIPT;
    const uc_script_t *script = numbers[i] == INVALID_SCRIPT ? NULL : uc_script(codes[i]);
    if (!script) continue;
    size_t slot = (uintptr_t)script % CACHE_SIZE;
    if (cache[slot].script != script) cache[slot].number = script_number(script);
    cache[slot].script = script;
    numbers[i] = cache[slot].number;
  }
}

const Kernel script_kernels[] = {{"exec.unicode_script", script_shape, .run = scripts}, {0}};
