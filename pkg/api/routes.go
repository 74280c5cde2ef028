package api

// The public routes.
const (
	RouteHealth         = "/health"
	RouteWCL            = "/v1/admin/wcl"
	RouteWCLAlias       = "/v1/control/execute"
	RouteCommands       = "/v1/admin/commands"
	RouteWriterAppend   = "/v1/writers/append"
	RouteWriterBatch    = "/v1/writers/append-batch"
	RouteFeedAppend     = "/v1/feeds/append"
	RouteFeedRecords    = "/v1/feeds/records"
	RouteTemporaryFetch = "/v1/readers/temporary/fetch"
	RouteProducerOpen   = "/v1/producers/open"
	RouteProducerStream = "/v1/producers/stream"
	RouteMembers        = "/v1/cluster/members"
	RouteNodeMetrics    = "/v1/node/metrics"
	RouteControlPlane   = "/v1/admin/control-plane"
	RouteFeedStream     = "/v1/feeds/stream"
	RouteOpenAPI        = "/openapi.json"
)

// The media types of request and response bodies.
const (
	MediaJSON   = "application/json"
	MediaFrames = "application/vnd.whitewater.frames"
	MediaStream = "application/vnd.whitewater.stream"
)

// HeaderSealed is "true" on a page after which a sealed Feed has no record.
const HeaderSealed = "X-Whitewater-Sealed"

// DevelopmentKey is the public bootstrap key of `whitewater dev`, which listens
// on loopback only. No other set-up has a default key.
const DevelopmentKey = "whitewater-local-development-admin-key"

// DevelopmentPort is where the first of the three development gateways listens.
const DevelopmentPort = 7071
