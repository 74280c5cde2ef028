package main

import (
	"fmt"
	"slices"
)

// benchmark is a workload that can be asked for by name. The trials behind its rows run in the rows' order.
type benchmark struct {
	name, about string
	rows        []row
}

// The payloads' sizes, in bytes.
const large, small = 1024, 100

// The trials that several benchmarks draw on. JetStream syncs unless its trial says otherwise.
var (
	ourLarge    = together.trial("1 KiB", writeAndRead(large))
	ourSmall    = together.trial("100 B", writeAndRead(small))
	ourSingle   = together.trial("one at a time", single)
	theirLarge  = synced.trial("1 KiB", publishAndRead(large, readModes))
	theirSmall  = synced.trial("100 B", publishAndRead(small, readModes))
	theirSingle = synced.trial("one at a time", publishSingly(1))

	ourBest   = figure{ourLarge, writeRate}
	theirBest = figure{theirLarge, writeRate}
)

// The others.
var (
	theirUnsynced  = unsynced.trial("1 KiB", publishAndRead(large, readModes[:1]))
	ourRequests    = together.trial("a request for each record", appendJSON(published, requestClients, 1))
	nativeRequests = together.trial("a request for each record, by pkg/client", appendJSON(native, requestClients, 1))
	theirRequests  = synced.trial("synchronous publishers", publishSingly(requestClients))
	ourBatches     = together.trial("JSON batches", appendJSON(published, batchClients, batchRecords))
	nativeBatches  = together.trial("JSON batches, by pkg/client", appendJSON(native, batchClients, batchRecords))
	ourPaced       = &trial{name: "Whitewater: a fixed schedule", run: paced}
	ourFeeds       = together.trial("many Feeds", spread)
	ourGrowth      = together.trial("ten times the data", growth)
	ourSustained   = together.longTrial("a sustained write", sustained)
	ourProducers   = together.longTrial("short-lived producers", shortLived)
	ourKilled      = together.trial("the owner is killed", failover(kill))
	ourFrozen      = together.trial("the owner freezes", failover(freeze))
	bareDisk       = &trial{name: "the disk", run: diskBandwidth, peer: true}
	apartLarge     = apart.trial("1 KiB", writeAndRead(large))
	apartSingle    = apart.trial("one at a time", single)
	theirPacked    = synced.trial("packed messages", publishPacked)

	ourMap     = together.trial("a StateStore", stateStoreTrial)
	theirMap   = synced.trial("a bucket", bucketTrial)
	ourIndex   = together.trial("an Index", indexTrial)
	bareBadger = &trial{name: "bare Badger", run: badgerTrial, peer: true}
	ourDisk    = together.longTrial("rewriting rows", diskTrial)

	ourAcked           = together.trial("a Consumer", acked)
	theirAcked         = synced.trial("a durable consumer", pullAcked)
	theirAckedUnsynced = unsynced.trial("a durable consumer", pullAcked)
	ourMembers         = together.trial("members", sharing)
	ourDelivery        = together.trial("delivery", delivery)
	ourIdle            = together.trial("long polls", idle)
	ourPipes           = together.trial("Pipes", pipeTrial)
	ourFewGroups       = apart.longTrial("a group for every 20 records", groupsTrial(20))
	ourManyGroups      = apart.longTrial("a group for every 2 records", groupsTrial(2))
)

// versus compares one measure of two trials, within compares two measures of one, and alone compares nothing.
func versus(title string, ours, base *trial, m measure, t target) row {
	return row{title, figure{ours, m}, figure{base, m}, t}
}

func within(title string, both *trial, ours, base measure, t target) row {
	return row{title, figure{both, ours}, figure{both, base}, t}
}

func alone(title string, ours *trial, m measure, t target) row {
	return row{title: title, ours: figure{ours, m}, target: t}
}

var none target

// usual is what runs if no name is given.
var usual = []benchmark{
	{"write", "1 KiB records through one Producer", []row{
		{"1 KiB records/s, against JetStream", ourBest, theirBest, atLeast(3.5)},
		versus("against JetStream unsynced", ourLarge, theirUnsynced, writeRate, atLeast(1.8)),
	}},
	{"small", "100 B records through one Producer", []row{
		versus("100 B records/s, against JetStream", ourSmall, theirSmall, writeRate, atLeast(10)),
	}},
	{"single", "one record at a time", []row{
		versus("p50 ms, against JetStream", ourSingle, theirSingle, p50, atMost(1)),
		versus("p99 ms", ourSingle, theirSingle, p99, atMost(1)),
	}},
	{"requests", "64 clients, with one JSON request for each record", []row{
		versus("records/s, against 64 synchronous publishers", ourRequests, theirRequests, writeRate, atLeast(1)),
		versus("with HTTP/2 and rising ids", nativeRequests, theirRequests, writeRate, atLeast(1)),
	}},
	{"batches", "JSON batches of 500 records of 1 KiB, with request ids", []row{
		versus("records/s, against JetStream's best", ourBatches, theirLarge, writeRate, atLeast(1.2)),
		versus("with HTTP/2 and rising ids", nativeBatches, theirLarge, writeRate, atLeast(1.2)),
	}},
	{"read", "catching up from the start", []row{
		versus("1 KiB records/s, against JetStream", ourLarge, theirLarge, readRate, atLeast(2.5)),
		versus("100 B records/s", ourSmall, theirSmall, readRate, atLeast(8)),
	}},
	{"paced", "half the top rate on a fixed schedule, with a live reader", []row{
		alone("from when a record is due to its delivery, p50 ms", ourPaced, p50, none),
		alone("p99 ms", ourPaced, p99, atMost(25)),
		alone("p99 ms in the second half of the run", ourPaced, lateP99, atMost(25)),
	}},
	{"feeds", "writes spread over 1,000 Feeds", []row{
		versus("records/s, against one Feed", ourFeeds, ourLarge, writeRate, atLeast(0.5)),
	}},
	{"growth", "restart, seek and heap with -stored MiB, and with ten times that", []row{
		within("a node's restart at ten times the data, ms", ourGrowth, grown(restartTime), restartTime, atMost(2)),
		within("a seek, p50 ms", ourGrowth, grown(seekTime), seekTime, atMost(2)),
		within("a node's heap, MiB", ourGrowth, grown(peakHeap), peakHeap, atMost(2)),
	}},
	{"bandwidth", "our share of what the disk can sync", []row{
		versus("MiB/s of payloads in three copies, against plain files", ourLarge, bareDisk, syncedRate, none),
	}},
	{"apart", "every service in a process of its own", []row{
		versus("write 1 KiB records/s, against JetStream", apartLarge, theirLarge, writeRate, none),
		versus("read 1 KiB records/s", apartLarge, theirLarge, readRate, none),
		versus("one at a time, p50 ms", apartSingle, theirSingle, p50, none),
		versus("one at a time, p99 ms", apartSingle, theirSingle, p99, none),
	}},
	{"packed", "JetStream when the application packs 256 records into each message", []row{
		versus("write 1 KiB records/s, against packed JetStream", ourLarge, theirPacked, writeRate, none),
		versus("read 1 KiB records/s", ourLarge, theirPacked, readRate, none),
	}},
}

var onRequest = []benchmark{
	{"sustained", "a write for -sustain, with retention on and a reader replaying; runs once", []row{
		within("records/s in the last tenth, against the first",
			ourSustained, lastTenth, firstTenth, target{0.85, 1.15}),
		alone("a node's heap at its peak, MiB", ourSustained, peakHeap, atMost(512)),
		alone("records/s replayed", ourSustained, readRate, none),
		alone("% of the records read back before they expired", ourSustained, readBack, none),
	}},
	{"producers", "-producers short-lived producers on one Feed of 16 ranges; runs once", []row{
		alone("% that were served", ourProducers, served, atLeast(100)),
		within("a node's heap in the last quarter, MiB, against the third",
			ourProducers, lateHeap, earlierHeap, atMost(1.2)),
		alone("producers/s", ourProducers, writeRate, none),
	}},
	{"abuse", "two keys misuse nodes of 1 GiB for -abuse while a third writes; runs once; needs Linux", abuseRows()},
	{"failover", "the longest append after the node that owns a Feed is struck", []row{
		alone("killed, ms", ourKilled, writeGap, none),
		alone("frozen, ms", ourFrozen, writeGap, none),
	}},
	{"neighbours", "one team's writes beside another's flood, with and without a quota", neighbourRows},
	{layersWorkload, "one log on Badger alone, with segments, and with the journal too", layerRows()},
	{"pacer", "a node's pacing of its garbage collector, against GOGC and GOMEMLIMIT", pacerRows()},
	{"maps", "a StateStore beside JetStream KV", []row{
		versus("one put at a time, p50 ms, against JetStream KV", ourMap, theirMap, putP50, atMost(2)),
		versus("p99 ms", ourMap, theirMap, putP99, none),
		versus("one get at a time, p50 ms", ourMap, theirMap, getP50, atMost(3)),
		versus("p99 ms", ourMap, theirMap, getP99, none),
		versus("batched puts/s", ourMap, theirMap, writeRate, atLeast(1)),
	}},
	{"index", "building and querying an Index", []row{
		versus("records/s into three copies, against bare Badger", ourIndex, bareBadger, writeRate, atLeast(0.5)),
		within("a query of 1,000,000 rows, p50 ms, against 100,000",
			ourIndex, queryTime(largeIndex), queryTime(smallIndex), none),
	}},
	{"disk", "what a node keeps of 10,000 rows that are written over and over; runs once", diskRows()},
	{"acked", "one Consumer that acknowledges what it reads", []row{
		versus("1 KiB records/s, against JetStream", ourAcked, theirAcked, readRate, atLeast(1)),
		versus("against JetStream unsynced", ourAcked, theirAckedUnsynced, readRate, none),
	}},
	{"members", "sharing a Subscription, with a handler that takes 1 ms", []row{
		within("records/s of 16 members, against one", ourMembers, rateOf(16), rateOf(1), atLeast(10)),
		within("of 40 members", ourMembers, rateOf(40), rateOf(1), none),
		alone("members of the 40 that had work", ourMembers, busyOf(40), atLeast(40)),
	}},
	{"delivery", "from an append to a waiting handler", []row{
		within("a Reader's, p50 ms, against the append",
			ourDelivery, deliveryTo("Reader"), appendFor("Reader"), atMost(2)),
		within("a Subscription's", ourDelivery, deliveryTo("Subscription"), appendFor("Subscription"), atMost(2)),
	}},
	{"idle", "the cost of 1,000 long polls; needs Linux", []row{
		within("% of a core in three nodes, against no polls", ourIdle, pollingCPU, idleCPU, none),
	}},
	{"pipes", "forward, enrich, window and COMPUTE over -records records; its memory needs Linux", []row{
		within("forward, records/s, against a direct write", ourPipes, "forward", writeRate, none),
		within("enrich, against forward", ourPipes, "enrich", "forward", none),
		within("window, against forward", ourPipes, "window", "forward", none),
		within("COMPUTE of four aggregates, against window", ourPipes, "compute", "window", atLeast(0.5)),
		versus("a worker's MiB with ten times the groups", ourManyGroups, ourFewGroups, workerGrowth, atMost(12)),
		alone("from append to forwarded output, p50 ms", ourPipes, p50, none),
		alone("p99 ms", ourPipes, p99, none),
	}},
}

func diskRows() (rows []row) {
	for _, times := range rewrites {
		for _, service := range []string{"index", "storage"} {
			rows = append(rows, alone(string(keptBy(service, times)), ourDisk, keptBy(service, times), none))
		}
	}
	return rows
}

func choose(names []string) (chosen []benchmark, err error) {
	if len(names) == 0 {
		return usual, nil
	}
	all := slices.Concat(usual, onRequest)
	for _, name := range names {
		at := slices.IndexFunc(all, func(b benchmark) bool { return b.name == name })
		if at < 0 {
			return nil, fmt.Errorf("there is no workload %q; -list shows them, and flags go before the names", name)
		}
		chosen = append(chosen, all[at])
	}
	return chosen, nil
}
