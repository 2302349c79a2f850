import {badge, between, keep, make, show, tally} from "./dom.js";
import {PipelineView} from "./pipeline.js";

const refreshMs = 1000, patienceMs = 4000;
const part = id => document.getElementById(id);
let views = new Map(), lastAnswer;

function showRun(run) {
  document.title = `${run.config.split("/").pop()} · framepipe`;
  show(part("run"),
    run.healthy ? badge("healthy", "good") : badge("unhealthy", "bad"),
    make("code", "", run.config),
    make("span", "muted", `up ${between(run.started, run.time)}`));
}

function showReload(run) {
  const last = run.last_reload;
  part("reload").className = `panel ${!last ? "" : last.applied ? "good" : "bad"}`;
  if (!last) {
    show(part("reload"), make("div", "heading",
      make("h2", "", "No reload yet"), make("span", "muted", "Save the config to change the run.")));
    return;
  }
  show(part("reload"),
    make("div", "heading",
      make("h2", "", last.applied ? "Reload applied" : "Reload refused"),
      make("span", "muted", `${between(last.time, run.time)} ago`, !last.applied && "; the config before it runs on"),
      make("div", "tallies", tally(run.reloads_applied, "applied"), tally(run.reloads_refused, "refused"))),
    last.lines.length > 0 && make("pre", "", last.lines.join("\n")));
}

// Gives each reason once, and names its stages unless it holds for all that could be on the GPU.
function showFallbacks(run) {
  const stagesByReason = new Map();
  for (const pipeline of run.pipelines) {
    for (const {name, backend_reason: reason} of pipeline.stages.filter(stage => stage.backend)) {
      stagesByReason.set(reason, [...stagesByReason.get(reason) ?? [], run.pipelines.length > 1 ? `${pipeline.name}/${name}` : name]);
    }
  }
  show(part("fallbacks"), ...[...stagesByReason].map(([reason, stages]) => reason && make("p", "",
    make("b", "", "Not on the GPU:"), ` ${reason}`, stagesByReason.size > 1 && make("span", "muted", ` (${stages.join(", ")})`))));
}

function showPipelines(run) {
  views = new Map(run.pipelines.map(({name}) => [name, views.get(name) ?? new PipelineView(name)]));
  keep(part("pipelines"), [...views.values()].map(view => view.section));
  for (const pipeline of run.pipelines) views.get(pipeline.name).update(pipeline, run.time);
}

function showSilence() {
  const since = lastAnswer ? ` This is how things stood at ${lastAnswer.toLocaleTimeString()}.` : "";
  show(part("silence"), make("p", "", make("b", "", "The runner no longer answers."), `${since} Still trying.`));
  part("run").querySelector(".badge")?.replaceWith(badge("no answer", "warn"));
}

async function ask() {
  try {
    const response = await fetch("status", {signal: AbortSignal.timeout(patienceMs)});
    return response.ok ? await response.json() : null;
  } catch {
    return null;
  }
}

async function refresh() {
  const run = await ask();
  setTimeout(refresh, refreshMs);
  document.body.classList.toggle("silent", !run);
  if (!run) {
    showSilence();
    return;
  }
  lastAnswer = new Date();
  show(part("silence"));
  showRun(run);
  showReload(run);
  showFallbacks(run);
  showPipelines(run);
}

addEventListener("resize", () => views.forEach(view => view.graph.draw()));
refresh();
