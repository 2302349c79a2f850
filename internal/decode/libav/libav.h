#include <libavcodec/avcodec.h>
#include <libavcodec/bsf.h>
#include <libavformat/avformat.h>
#include <libavutil/pixdesc.h>
#include <libswscale/swscale.h>

enum { AV_AGAIN = AVERROR(EAGAIN), AV_END = AVERROR_EOF, LOG_LINE_SIZE = 200 };

void fp_av_init(void);
// Opens the one file at url. On failure, problem gets FFmpeg's last complaint.
int fp_av_open(AVFormatContext **format, const char *url, const char *name_hint, char *problem);
void fp_av_close(AVFormatContext *format);
int fp_av_convert(AVFrame *frame, enum AVPixelFormat format, struct SwsContext **scaler);
