package runsetting

import "github.com/wattmark/wattmark/internal/notice"

// Replica names a server and its cards.
const Replica notice.Setting = "replica"
