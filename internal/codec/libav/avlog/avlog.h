#ifndef FRAMEPIPE_AVLOG_H
#define FRAMEPIPE_AVLOG_H

#include <libavcodec/avcodec.h>

enum { LOG_LINE_SIZE = 200 };

// What FFmpeg logged during a call. Its error codes say little ("Invalid data"),
// and some demuxers report damage in no other way.
typedef struct {
  // The last error of all, and the first that came from the demuxer itself.
  char last[LOG_LINE_SIZE], demuxer[LOG_LINE_SIZE];
  // A picture size that was refused.
  unsigned width, height;
  // What befell the network: a name was not found; a segment did not arrive whole; RTP packets went missing.
  int unresolved, broken, missed;
  // Matroska's demuxer met VVC, and does not know it.
  int vvc;
} Log;

// What a decoder's threads have logged since they were last asked.
typedef struct {
  int concealed;
  // missing is set when a reference frame is.
  int missing;
} Faults;

void fp_av_take_log(void);
// Sends this thread's errors to log, or with NULL nowhere.
void fp_av_listen(Log *log);
void fp_av_watch(AVCodecContext *decoder, Faults *faults);
Faults fp_av_take_faults(Faults *faults);

#endif
