// Reads and writes WAV files of 16-bit PCM.
#include <math.h>

#include "runtime/reference/text.h"
#include "wire/bytes.h"

enum { PCM = 1, SAMPLE_BITS = 16, FULL_SCALE = 1 << 15 };

// Both lie in a file as they do in memory.
typedef struct {
  char name[4];
  uint32_t size;
} ChunkHeader;

typedef struct {
  uint16_t coding, channels;
  uint32_t sample_rate, bytes_per_second;
  uint16_t bytes_per_frame, bits;
} WavFormat;

// Moves `*rest` past the next chunk of that name, and returns its content.
static Str find_chunk(Call *call, Str *rest, const char *name) {
  while (true) {
    Str bytes, content;
    ChunkHeader header;
    require(call, bytes_read(rest, sizeof header, &bytes), "the WAV file has no '%s' chunk", name);
    memcpy(&header, bytes.data, sizeof header);
    require(call, bytes_read(rest, header.size, &content), "the WAV file is truncated");
    if (header.size % 2 && rest->size && !*rest->data) bytes_read(rest, 1, &bytes);
    if (!memcmp(header.name, name, sizeof header.name)) return content;
  }
}

static WavFormat read_format(Call *call, Str *rest) {
  Str size;
  require(call,
          str_consume(rest, "RIFF") && bytes_read(rest, 4, &size) && str_consume(rest, "WAVE"),
          "the string is not a WAV file");
  Str chunk = find_chunk(call, rest, "fmt ");
  WavFormat wav;
  require(call, chunk.size >= sizeof wav, "the WAV file's format is truncated");
  memcpy(&wav, chunk.data, sizeof wav);
  require(call, wav.coding == PCM && wav.bits == SAMPLE_BITS,
          "only WAV files of 16-bit PCM are supported, and this has %d bits in format %d", wav.bits,
          wav.coding);
  require(call,
          wav.channels && wav.bytes_per_frame == 2 * wav.channels &&
              wav.bytes_per_second == wav.bytes_per_frame * wav.sample_rate,
          "the sizes in the WAV file's format do not agree");
  return wav;
}

static int64_t desired(Call *call, const char *name, int64_t otherwise) {
  int64_t size = param_int(call->params, name);
  require(call, size >= -1, "%s is negative", name);
  return size == -1 ? otherwise : size;
}

static Ints audio_dims(Call *call, int64_t frames, int64_t channels) {
  return ints_copy(call->arena, INTS(desired(call, "desired_samples", frames),
                                     desired(call, "desired_channels", channels)));
}

static void decode_wav_shape(Call *call) {
  call_expect_one_string(call, 0);
  call_result(call, 0, DT_F32, audio_dims(call, DYNAMIC, DYNAMIC));
  call_result(call, 1, DT_I32, NO_INTS);
}

static float sample_at(const char *samples, int64_t index) {
  int16_t sample;
  memcpy(&sample, samples + 2 * index, sizeof sample);
  return (float)sample * (1.0F / FULL_SCALE);
}

// Missing frames are silent, and missing channels repeat the last one.
static void decode_wav(Call *call) {
  Str rest = *(const Str *)call->in[0]->data;
  WavFormat wav = read_format(call, &rest);
  Str samples = find_chunk(call, &rest, "data");
  int64_t frames = (int64_t)samples.size / wav.bytes_per_frame;
  Ints dims = audio_dims(call, frames, wav.channels);
  call_give(call, 1, DT_I32, NO_INTS, &wav.sample_rate);
  if (!call_allocate(call, 0, DT_F32, dims)) return;
  float *audio = call->out[0]->data;
  int64_t channels = dims.items[1], count = min_int(frames, dims.items[0]) * channels;
  if (channels == wav.channels) {
#pragma omp simd
    for (int64_t i = 0; i < count; i++) audio[i] = sample_at(samples.data, i);
  } else {
    for (int64_t i = 0, first = 0; i < count; first += wav.channels)
      for (int64_t channel = 0; channel < channels; channel++)
        audio[i++] = sample_at(samples.data, first + min_int(channel, wav.channels - 1));
  }
  memset(audio + count, 0, tensor_size(call->out[0]) - count * sizeof(float));
}

static void encode_wav_shape(Call *call) {
  call_expect_dtype(call, 0, DT_F32);
  call_ranked(call, 0, 2);
  call_single(call, 1);
  call_result(call, 0, DT_STRING, NO_INTS);
}

static void encode_wav(Call *call) {
  int64_t count = tensor_count(call->in[0]), channels = call->in[0]->shape.dims[1];
  uint32_t sample_rate = (uint32_t)call_int(call, 1);
  require(call, channels > 0 && channels < FULL_SCALE && call_int(call, 1) > 0,
          "the number of channels or the sample rate is out of range");
  struct {
    ChunkHeader riff;
    char kind[4];
    ChunkHeader format_chunk;
    WavFormat format;
    ChunkHeader data_chunk;
  } header = {{"RIFF", 0},
              "WAVE",
              {"fmt ", sizeof(WavFormat)},
              {PCM, (uint16_t)channels, sample_rate, sample_rate * 2 * (uint32_t)channels,
               (uint16_t)(2 * channels), SAMPLE_BITS},
              {"data", (uint32_t)(2 * count)}};
  size_t size = sizeof header + 2 * count;
  require(call, size <= UINT32_MAX, "the audio is above a WAV file's limit of 4 GiB");
  header.riff.size = (uint32_t)(size - sizeof header.riff);
  char *file = arena_alloc_data(call_text_arena(call), size);
  memcpy(file, &header, sizeof header);
  int16_t *samples = (int16_t *)(file + sizeof header);
  const float *audio = call->in[0]->data;
  for (int64_t i = 0; i < count; i++) {
    float scaled = isnan(audio[i]) ? 0 : roundf(audio[i] * FULL_SCALE);
    samples[i] = (int16_t)(scaled < INT16_MIN   ? INT16_MIN
                           : scaled > INT16_MAX ? INT16_MAX
                                                : scaled);
  }
  *(Str *)call->out[0]->data = (Str){file, size};
}

const Kernel wav_kernels[] = {
    {"exec.decode_wav", decode_wav_shape, decode_wav, .runs_alone = true},
    {"exec.encode_wav", encode_wav_shape, .run = encode_wav},
    {0},
};
