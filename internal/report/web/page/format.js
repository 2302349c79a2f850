const names = {h264: "H.264", h265: "HEVC", quicktime: "MP4", mpegts: "MPEG-TS", matroska: "Matroska"};

// The size and the kind of a link's frames, as two short texts. Bytes that are no pictures have no size.
export function describe({media_type, format, dtype, width, height}) {
  const type = media_type.replace(/^.*\/(x-)?/, "");
  const kind = type === "raw" || dtype ? [format, dtype] : [names[type] ?? type.toUpperCase(), type === "rtp" && format];
  return {size: width ? `${width}×${height}` : "", kind: kind.filter(Boolean).join(" ")};
}

export const inWords = format => Object.values(describe(format)).join(" ").trim();
