// The view lives in the address, after the #, so that it can be sent to someone and Back undoes a step.

const currentView = () => new URLSearchParams(location.hash.slice(1));

// Steps of one named `run`, such as the letters of a word, share an entry in the history.
function remember(view, run = "") {
  if (`${view}` === `${currentView()}`) return;
  history[run && history.state === run ? "replaceState" : "pushState"](run, "", `#${view}`);
}
