package runsetting

import "github.com/wattmark/wattmark/internal/notice"

// How a table is read.
const (
	ClockOffset   notice.Setting = "clock-offset"
	RequestColumn notice.Setting = "request-column"
	Column        notice.Setting = "column"
	DateOrder     notice.Setting = "date-order"
	Decimal       notice.Setting = "decimal"
	DeviceCount   notice.Setting = "device-count"
	Timezone      notice.Setting = "timezone"
)

// Synthetic pictures and sounds.
const (
	ImageWidthStddev  notice.Setting = "image-width-stddev"
	ImageHeightStddev notice.Setting = "image-height-stddev"
	ImageFormat       notice.Setting = "image-format"
	AudioLengthMean   notice.Setting = "audio-length-mean"
	AudioLengthStddev notice.Setting = "audio-length-stddev"
	AudioFormat       notice.Setting = "audio-format"
	AudioDepths       notice.Setting = "audio-depths"
	AudioSampleRates  notice.Setting = "audio-sample-rates"
	AudioChannels     notice.Setting = "audio-num-channels"
)
