package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/whitewater-go/whitewater/internal/dev/proctest"
)

const bucket = "rows"

// natsKV is a bucket as nats.go makes it, reached through its leader. Its gets are direct
// ones, which any replica may answer, and so are not linearizable.
type natsKV struct {
	cluster *natsCluster
	stream  natsStream
	kv      jetstream.KeyValue
}

func bucketTrial(ctx context.Context, c *natsCluster) error {
	opening, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	made := natsKV{cluster: c}
	err := proctest.Until(opening, func() error {
		attempt, cancel := context.WithTimeout(opening, 2*time.Second)
		defer cancel()
		return made.open(attempt)
	})
	if err != nil {
		return err
	}
	return mapTrial(ctx, c.trialEnv, made)
}

func (n *natsKV) open(ctx context.Context) error {
	js, err := n.cluster.connect("n0")
	if err != nil {
		return err
	}
	defer js.Conn().Close()
	bucketConfig := jetstream.KeyValueConfig{Bucket: bucket, Replicas: 3, Storage: jetstream.FileStorage}
	if _, err := js.CreateOrUpdateKeyValue(ctx, bucketConfig); err != nil {
		return err
	}
	stream, err := js.Stream(ctx, "KV_"+bucket)
	if err != nil {
		return err
	}
	// The KV API has no batches, but its stream can be made to take them.
	config := stream.CachedInfo().Config
	config.AllowAtomicPublish = true
	config.AllowBatchPublish = true
	stream, err = js.UpdateStream(ctx, config)
	if err != nil {
		return err
	}
	n.stream = (natsStream{config.Name, stream.CachedInfo().Cluster.Leader})
	if n.stream.leader == "" {
		return errors.New("the bucket has no leader yet")
	}
	leader, err := n.cluster.connect(n.stream.leader)
	if err == nil {
		n.kv, err = leader.KeyValue(ctx, bucket)
	}
	return err
}

func (n natsKV) put(ctx context.Context, key string, value []byte) error {
	_, err := n.kv.Put(ctx, key, value)
	return err
}

func (n natsKV) get(ctx context.Context, key string) ([]byte, error) {
	entry, err := n.kv.Get(ctx, key)
	if err != nil {
		return nil, err
	}
	return entry.Value(), nil
}

func (n natsKV) putMany(ctx context.Context) (best float64, err error) {
	var sent atomic.Int64
	subject := func() string { return "$KV." + bucket + "." + rowKey(int(sent.Add(1))) }
	for _, mode := range publishModes {
		result, err := n.cluster.publish(ctx, n.stream, subject, mode, rowBytes)
		if err != nil {
			return 0, fmt.Errorf("%s: %w", mode.name, err)
		}
		log.Printf("    %s: %.0f/s", mode.name, result.RecordsPerSec)
		best = max(best, result.RecordsPerSec)
	}
	return best, nil
}
