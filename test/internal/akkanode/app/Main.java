import {{.Package}}.actor.AbstractActor;
import {{.Package}}.actor.ActorRef;
import {{.Package}}.actor.ActorSystem;
import {{.Package}}.actor.Props;
import {{.Package}}.cluster.ddata.DistributedData;
import {{.Package}}.cluster.ddata.GSet;
import {{.Package}}.cluster.ddata.GSetKey;
import {{.Package}}.cluster.ddata.Key;
import {{.Package}}.cluster.ddata.Replicator;
import {{.Package}}.management.cluster.bootstrap.ClusterBootstrap;
import {{.Package}}.management.javadsl.{{.Title}}Management;

/** A cluster node whose only state, in memory, is the names of all pods that have been members. */
public class Main extends AbstractActor {
  private static final Key<GSet<String>> PODS = GSetKey.create("pods");

  public static void main(String[] args) {
    ActorSystem system = ActorSystem.create("app");
    {{.Title}}Management.get(system).start();
    ClusterBootstrap.get(system).start();
    system.actorOf(Props.create(Main.class));
  }

  @Override
  public void preStart() {
    ActorRef replicator = DistributedData.get(getContext().getSystem()).replicator();
    replicator.tell(new Replicator.Subscribe<>(PODS, getSelf()), getSelf());
    replicator.tell(new Replicator.Update<>(PODS, GSet.<String>create(), Replicator.writeLocal(), pods -> pods.add(System.getenv("POD_NAME"))), getSelf());
  }

  @Override
  public Receive createReceive() {
    return receiveBuilder()
        .match(Replicator.Changed.class, changed -> System.out.println("Remembers " + ((GSet<?>) changed.dataValue()).getElements()))
        .build();
  }
}
