//go:build chaos

package chaos

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redial-notifier/redial/internal/e2e/faults"
	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/internal/localstack"
)

// The servers that these kill stay dead. A replica may lack the last writes, so a failover can forget.
var deployments = []faults.Fault{
	{Name: "RabbitMQ: cluster of three loses its leader", Prepare: rabbitMQCluster, Strike: func(tr *faults.Trial) {
		queues := control(tr, tr.RabbitMQ, "list_queues", "name", "leader")
		if !strings.Contains(queues, ".ready\tnode0@") || !strings.Contains(queues, ".delay.2s\tnode0@") {
			tr.Fatalf("the node to be killed is not the leader:\n%s", queues)
		}
		tr.RabbitMQ.Kill()
	}},
	{Name: "Redis: Sentinel failover", Needs: faults.Sibling, Prepare: sentinel, Repeats: faults.Forgotten, Strike: killRedis},
	{Name: "Redis: Cluster failover", Needs: faults.Sibling, Prepare: redisCluster, Repeats: faults.Forgotten, Strike: killRedis},
	{Name: "TLS with a private CA: Redial killed", Prepare: privateCA, Repeats: faults.InFlight, Strike: faults.Quick[0].Strike},
}

// killRedis first waits until the replica has caught up, so that only what is recorded after a known time can be forgotten.
func killRedis(tr *faults.Trial) {
	master, since := faults.Client(tr, tr.Redis).Conn(), time.Now()
	rig.Check(tr, master.Set(tr.Context(), "{"+tr.Instances[0].Namespace()+"}:replicated", "", time.Second).Err())
	if replicas, err := master.Wait(tr.Context(), 1, rig.Patience).Result(); replicas != 1 {
		tr.Fatalf("the replica did not catch up: %v", err)
	}
	tr.AwaitRequests(1)
	tr.LoseRedis(since, tr.Redis.Kill)
}

// rabbitMQCluster has three instances, each of which begins on another node.
func rabbitMQCluster(tr *faults.Trial) {
	tr.RabbitMQ = faults.StartRabbitMQ(tr, localstack.RabbitMQOptions{Name: "node0"})
	urls := []string{tr.RabbitMQ.URL()}
	for _, name := range []string{"node1", "node2"} {
		urls = append(urls, joinCluster(tr, name, tr.RabbitMQ).URL())
		tr.AddInstance()
	}
	tr.OtherNodes = urls[1:]
	for i, instance := range tr.Instances {
		instance.Env["REDIAL_RABBITMQ_URLS"] = strings.Join(slices.Concat(urls[i:], urls[:i]), ",")
	}
}

// joinCluster starts a node, and has it join the one named node0.
func joinCluster(t testing.TB, name string, node0 *localstack.RabbitMQ) *localstack.RabbitMQ {
	node := faults.StartRabbitMQ(t, localstack.RabbitMQOptions{Name: name, Peer: node0})
	control(t, node, "stop_app")
	control(t, node, "join_cluster", "node0@localhost")
	control(t, node, "start_app")
	return node
}

func sentinel(tr *faults.Trial) {
	tr.Set("REDIAL_REDIS_MODE", "sentinel")
	tr.Set("REDIAL_REDIS_URL", faults.StartSentinels(tr, tr.Redis))
}

// redisCluster has three masters, and a replica of the one with the namespace's slot. The URL names another.
func redisCluster(tr *faults.Trial) {
	const slots = 16384
	ctx, firstBus := tr.Context(), localstack.FreePort()
	var nodes []*localstack.Redis
	for i, bus := range []int{firstBus, localstack.FreePort(), localstack.FreePort(), localstack.FreePort()} {
		nodes = append(nodes, faults.StartRedis(tr, "--cluster-enabled", "yes", "--cluster-port", strconv.Itoa(bus), "--cluster-node-timeout", "2000"))
		client := faults.Client(tr, nodes[i])
		if i < 3 {
			rig.Check(tr, client.ClusterAddSlotsRange(ctx, i*slots/3, (i+1)*slots/3-1).Err())
		}
		rig.Check(tr, client.Do(ctx, "CLUSTER", "MEET", "127.0.0.1", nodes[0].Port, firstBus).Err())
	}
	replica := faults.Client(tr, nodes[3])
	owner := (int(replica.ClusterKeySlot(ctx, tr.Instances[0].Namespace()).Val())*3 + 2) / slots
	tr.Redis = nodes[owner]
	master := faults.Client(tr, tr.Redis).ClusterMyID(ctx).Val()
	rig.Eventually(tr, "the replica knows its master", func() bool { return replica.ClusterReplicate(ctx, master).Err() == nil })
	faults.AwaitInfo(tr, nodes[3], "master_link_status:up")
	for _, node := range nodes {
		faults.AwaitInfo(tr, node, "cluster_state:ok")
	}
	tr.Set("REDIAL_REDIS_MODE", "cluster")
	tr.Set("REDIAL_REDIS_URL", "redis://"+localstack.Loopback(nodes[(owner+1)%3].Port))
}

func privateCA(tr *faults.Trial) {
	dir := tr.TempDir()
	for _, arguments := range []string{
		"-subj /CN=ca -keyout ca.key -out ca.pem",
		"-subj /CN=store -keyout store.key -out store.pem -CA ca.pem -CAkey ca.key -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE",
	} {
		command := exec.Command("openssl", strings.Fields("req -x509 -newkey rsa:2048 -nodes -days 1 "+arguments)...)
		command.Dir = dir
		if output, err := command.CombinedOutput(); err != nil {
			tr.Fatalf("openssl: %v: %s", err, output)
		}
	}
	ca, certificate, key := filepath.Join(dir, "ca.pem"), filepath.Join(dir, "store.pem"), filepath.Join(dir, "store.key")
	amqps, rediss := localstack.Loopback(localstack.FreePort()), localstack.FreePort()
	tr.RabbitMQ = faults.StartRabbitMQ(tr, localstack.RabbitMQOptions{Config: fmt.Sprintf("listeners.ssl.1 = %s\n"+
		"ssl_options.cacertfile = %s\nssl_options.certfile = %s\nssl_options.keyfile = %s\nssl_options.verify = verify_none", amqps, ca, certificate, key)})
	tr.Redis = faults.StartRedis(tr, "--tls-port", strconv.Itoa(rediss), "--tls-cert-file", certificate, "--tls-key-file", key, "--tls-auth-clients", "no")
	tr.Set("REDIAL_RABBITMQ_URLS", "amqps://guest:guest@"+amqps)
	tr.Set("REDIAL_REDIS_URL", "rediss://"+localstack.Loopback(rediss))

	distrustful := tr.Instances[0].Launch()
	rig.Eventually(tr, "without the CA it trusts neither store", func() bool { return strings.Count(distrustful.Log(), "x509: ") >= 2 })
	distrustful.Kill()
	tr.Set("REDIAL_RABBITMQ_CA_FILE", ca)
	tr.Set("REDIAL_REDIS_CA_FILE", ca)
}
