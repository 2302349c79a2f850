// Each of FFmpeg's functions that framepipe calls is defined here, as a jump through a pointer that
// fp_av_bind fills in. The linker then has no need of the libraries, and leaves them out.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

// A function that is missing here still works, but makes every process load FFmpeg. tests/install checks that.
#define FUNCTIONS(X) \
  X(av_bsf_free) X(av_bsf_init) X(av_bsf_list_parse_str) X(av_bsf_receive_packet) X(av_bsf_send_packet) X(av_calloc) \
  X(av_color_primaries_name) X(av_color_space_name) X(av_color_transfer_name) X(av_dict_free) X(av_dict_get) X(av_dict_parse_string) \
  X(av_dict_set_int) X(av_find_input_format) X(av_frame_alloc) X(av_frame_apply_cropping) X(av_frame_copy_props) X(av_frame_free) \
  X(av_frame_get_buffer) X(av_frame_move_ref) X(av_frame_unref) X(av_free) X(av_get_media_type_string) X(av_get_pix_fmt_name) \
  X(av_grow_packet) X(av_guess_frame_rate) X(av_log_set_callback) X(av_malloc) X(av_new_packet) X(av_packet_alloc) X(av_packet_clone) \
  X(av_packet_free) X(av_packet_get_side_data) X(av_packet_make_writable) X(av_packet_side_data_get) X(av_packet_unref) \
  X(av_parser_close) X(av_parser_init) X(av_parser_parse2) X(av_pix_fmt_count_planes) X(av_pix_fmt_desc_get) X(av_pix_fmt_desc_get_id) \
  X(av_pix_fmt_desc_next) X(av_read_frame) X(av_read_image_line) X(av_rescale_q) X(av_seek_frame) X(av_strdup) \
  X(av_stream_get_side_data) X(av_strerror) X(av_strlcpy) X(av_strstart) X(av_version_info) X(avcodec_alloc_context3) \
  X(avcodec_default_get_buffer2) X(avcodec_find_decoder) X(avcodec_flush_buffers) X(avcodec_free_context) X(avcodec_get_class) \
  X(avcodec_descriptor_get_by_name) \
  X(avcodec_get_name) X(avcodec_open2) X(avcodec_parameters_alloc) X(avcodec_parameters_copy) X(avcodec_parameters_free) \
  X(avcodec_parameters_from_context) X(avcodec_parameters_to_context) X(avcodec_receive_frame) X(avcodec_send_packet) \
  X(avformat_alloc_context) X(avformat_close_input) X(avformat_find_stream_info) X(avformat_get_class) \
  X(avformat_index_get_entries_count) X(avformat_index_get_entry) X(avformat_open_input) X(avio_alloc_context) X(avio_close) \
  X(avio_context_free) X(avio_open2) X(avio_size) X(sws_freeContext) X(sws_getCachedContext) X(sws_getCoefficients) X(sws_scale_frame) \
  X(sws_setColorspaceDetails)

#define HIDDEN __attribute__((visibility("hidden")))

static void unbound(void) {
  fputs("framepipe: a function of FFmpeg was called before its library was loaded\n", stderr);
  abort();
}

#if defined(__x86_64__)
#define JUMP(pointer) "jmp *" pointer "(%rip)"
#elif defined(__aarch64__)
#define JUMP(pointer) "adrp x16, " pointer "\nldr x16, [x16, :lo12:" pointer "]\nbr x16"
#endif

#define POINTER(name) HIDDEN void *fp_av_pointer_##name = (void *)unbound;
FUNCTIONS(POINTER)

// On other processors the libraries are linked in the usual way.
#ifdef JUMP
#define DEFINE(name)                                                                                   \
  __asm__(".pushsection .text\n.balign 4\n.globl " #name "\n.hidden " #name "\n.type " #name ", %function\n" #name ": " \
          JUMP("fp_av_pointer_" #name) "\n.popsection");
FUNCTIONS(DEFINE)
#endif

// Takes the functions that a library or its dependencies have. Some exist only in other versions of FFmpeg.
void fp_av_bind(void *library) {
#define BIND(name) \
  if (fp_av_pointer_##name == (void *)unbound) fp_av_pointer_##name = dlsym(library, #name) ?: (void *)unbound;
  FUNCTIONS(BIND)
}

// libsrt, if FFmpeg has it, writes a line to standard error for each refused connection and each lost packet.
void fp_av_quiet_srt(void *library) {
  enum { CRITICAL = 2 };
  void (*set_level)(int) = dlsym(library, "srt_setloglevel");
  if (set_level) set_level(CRITICAL);
}
